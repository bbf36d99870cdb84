#include "engine/muparser/machine_code.hpp"

#include "engine/muparser/callbacks.hpp"
#include "engine/muparser/shape.hpp"
#include "runtime/float_registers.hpp"

namespace gridjit::muparser {
namespace {

/// Past so many arguments, a call takes them as an array.
constexpr std::size_t kMostScalars = 16;

// The bits of the mode, their default, and those of them that flush subnormals.
#ifdef __x86_64__
constexpr runtime::FloatRegisters kModeBits = 0xFFC0;
constexpr runtime::FloatRegisters kDefaultMode = 0x1F80;
constexpr runtime::FloatRegisters kFlushBits = 0x8040;
#else
constexpr runtime::FloatRegisters kModeBits = 0xFFFF'FFFF'0000'0000;
constexpr runtime::FloatRegisters kDefaultMode = 0;
constexpr runtime::FloatRegisters kFlushBits = 0x0100'0000'0000'0000;
#endif

std::vector<std::string> parameter_names(const Translation& translation) {
  std::vector<std::string> names;
  for (const Parameter& parameter : translation.parameters) names.push_back(parameter.name());
  return names;
}

class BoundCode final : public Runner {
 public:
  BoundCode(const Translation& translation, const Function& function, const MuFormula& formula,
            const detail::MuEntry& entry, std::unique_ptr<Runner> threaded, Functions functions)
      : of_arrays_(function.array_pointer()),
        arguments_(translation.parameters.size()),
        values_(function.result_count()),
        entry_(entry),
        threaded_(std::move(threaded)),
        mode_bits_(functions == Functions::Gridjit ? kModeBits & ~kFlushBits : kModeBits) {
    for (const Parameter& parameter : translation.parameters) {
      const double* source = sources_.emplace_back(parameter.address_in(formula));
      double& argument = arguments_[sources_.size() - 1];
      if (parameter.kind == Parameter::Kind::Variable) {
        variables_.emplace_back(source, &argument);
      } else {
        argument = *source;
      }
    }
    for (const auto& [place, value] : translation.assigned)
      assigned_.push_back(formula.tokens[place].variable);
    state = this;
    run = run_on_arrays;
    if (values_.size() > 1 || sources_.size() > kMostScalars) return;
    of_scalars_ = function.erased_pointer(sources_.size());
    run = with_places<kMostScalars>(sources_.size(),
                                    []<std::size_t... kPlaces>(std::index_sequence<kPlaces...>) {
                                      return decltype(run){run_on_scalars<kPlaces...>};
                                    });
  }

 private:
  [[nodiscard]] bool suits_mode() const {
    return (runtime::read_float_registers() & mode_bits_) == kDefaultMode;
  }

  template <std::size_t... kPlaces>
  static double run_on_scalars(void* state, double /*last*/) {
    const BoundCode& code = *static_cast<BoundCode*>(state);
    if (!code.suits_mode()) return code.threaded_->run(code.threaded_->state, 0);
    return call({code.of_scalars_}, *code.sources_[kPlaces]...);
  }

  static double run_on_arrays(void* state, double /*last*/) {
    BoundCode& code = *static_cast<BoundCode*>(state);
    if (!code.suits_mode()) return code.threaded_->run(code.threaded_->state, 0);
    for (const auto& [variable, argument] : code.variables_) *argument = *variable;
    code.of_arrays_(code.arguments_.data(), code.values_.data());
    const double* next = code.values_.data();
    for (int r = 0; r < code.entry_.result_count - 1; ++r) code.entry_.results()[r] = *next++;
    const double last = *next++;
    for (double* variable : code.assigned_) *variable = *next++;
    return last;
  }

  Function::ErasedPointer of_scalars_ = nullptr;
  std::vector<const double*> sources_;  ///< By parameter.
  Function::ArrayPointer of_arrays_;
  std::vector<double> arguments_;
  std::vector<std::pair<const double*, double*>> variables_;  ///< With their arguments.
  std::vector<double> values_;  ///< As Translation::as_vector has them.
  std::vector<double*> assigned_;
  const detail::MuEntry& entry_;
  std::unique_ptr<Runner> threaded_;
  runtime::FloatRegisters mode_bits_;  ///< Those that must have their default.
};

}  // namespace

MachineCode::MachineCode(const MuFormula& formula, const Vocabulary& vocabulary,
                         const Engine& engine)
    : functions_(takes_gridjit_functions(formula, vocabulary) ? Functions::Gridjit
                                                              : Functions::Muparser),
      translation_(translate(formula, vocabulary, functions_)),
      function_(engine.with_definitions(translation_.definitions)
                    .function(translation_.as_vector(), parameter_names(translation_))) {}

std::unique_ptr<Runner> MachineCode::bind(const MuFormula& formula, const detail::MuEntry& entry,
                                          std::unique_ptr<Runner> threaded) const {
  return std::make_unique<BoundCode>(translation_, function_, formula, entry, std::move(threaded),
                                     functions_);
}

}  // namespace gridjit::muparser
