#include "engine/muparser/grid.hpp"

#include <algorithm>

#include "engine/muparser/shape.hpp"

namespace gridjit::muparser {
namespace {

class Grid {
 public:
  Grid(Evaluator& evaluator, const Axes& axes)
      : evaluator_(evaluator), variables_(evaluator.source().variables()) {
    evaluator.parse();
    for (const auto& [name, axis] : axes) {
      const auto found = variables_.find(name);
      if (found == variables_.end())
        throw Error(ErrorKind::Name, "the axis '" + name + "' is no variable of the parser");
      if (std::ranges::count(along_, found->second) > 0)
        throw Error(ErrorKind::Argument,
                    "the variable of the axis '" + name + "' has an axis already");
      along_.push_back(found->second);
      axes_.push_back({"a" + std::to_string(axes_.size()), axis});
    }
  }

  Array evaluate(const Options& options) {
    const bool is_on_gpu =
        options.device.is_accelerator() || options.stream ||
        (!options.out.empty() && options.out.begin()->view.device().is_accelerator());
    evaluator_.require_true_declarations();
    std::optional<Translation> own;
    try {
      own = evaluator_.translate_for_grid();
    } catch (const Error& error) {
      if (is_on_gpu)
        throw Error(ErrorKind::Device,
                    "the formula cannot run on a GPU, since " + std::string(error.cause()));
    }
    if (!is_on_gpu && (!own || !own->calls.empty())) return point_by_point(options);
    return at_once(std::move(own).value(), options);
  }

 private:
  Array at_once(Translation own, const Options& options) {
    for (const std::size_t place : own.calls)
      own.definitions.add_native("f" + std::to_string(place),
                                 form_on_gpu(evaluator_.formula().tokens[place]));
    Inputs scalars;
    std::string text;
    for (const Parameter& parameter : own.parameters) {
      const double* address = parameter.address_in(evaluator_.formula());
      if (const auto axis = std::ranges::find(along_, address); axis != along_.end()) {
        // The product makes a real of the integers of a range.
        text += parameter.name() + "=1.0*a" + std::to_string(axis - along_.begin()) + ";";
      } else {
        scalars.emplace_back(parameter.name(), *address);
      }
    }
    return engine_with(own.definitions)
        .eval(text + own.statements + "1.0*" + own.results.back(), axes_, scalars, options);
  }

  [[nodiscard]] NativeFunction form_on_gpu(const MuToken& call) const {
    const auto& sources = evaluator_.settings().cuda_sources;
    std::string lacking = "a custom operator has no form on a GPU; give it one with Declare";
    for (const auto& [name, callback] : evaluator_.source().functions()) {
      if (callback.function != call.callback.function || callback.data != call.callback.data)
        continue;
      if (const auto found = sources.find(name); found != sources.end())
        return {.arity = operand_count(call), .cuda_source = found->second, .cuda_name = name};
      lacking = "the function " + name +
                " has no CUDA source; give it some with DefineCudaFun, or a formula with Declare";
    }
    throw Error(ErrorKind::Device, lacking);
  }

  /// On this thread, so a callback sees what it would in the host's own loop.
  Array point_by_point(Options options) {
    for (const auto& [name, variable] : variables_) saved_.emplace_back(variable, *variable);
    const auto at = [](void* data, const double* coordinates) {
      Grid& grid = *static_cast<Grid*>(data);
      grid.restore();
      for (double* variable : grid.along_) *variable = *coordinates++;
      return grid.evaluator_.evaluate_often();
    };
    // Its deleter restores the variables, however the call ends. The engine gets a plain pointer.
    const std::unique_ptr<Grid, void (*)(Grid*)> restorer(this,
                                                          [](Grid* grid) { grid->restore(); });
    Definitions definitions;
    definitions.add_native(
        "f", {axes_.size(), at, std::shared_ptr<void>(std::shared_ptr<void>(), this)});
    std::string list;
    for (const NamedAxis& axis : axes_) list += (list.empty() ? "" : ",") + axis.name;
    options.device = Device::cpu();
    options.threads = 1;
    return engine_with(definitions).eval("f(" + list + ")", axes_, {}, options);
  }

  [[nodiscard]] Engine engine_with(const Definitions& definitions) const {
    return evaluator_.settings().engine().with_definitions(definitions);
  }

  void restore() const {
    for (const auto& [variable, value] : saved_) *variable = value;
  }

  Evaluator& evaluator_;
  const std::map<std::string, double*>& variables_;
  std::vector<double*> along_;  ///< By axis.
  Axes axes_;                   ///< With names that the translation has no use for.
  std::vector<std::pair<double*, double>> saved_;
};

}  // namespace

Array evaluate_on_grid(Evaluator& evaluator, const Axes& axes, const Options& options) {
  return Grid(evaluator, axes).evaluate(options);
}

}  // namespace gridjit::muparser
