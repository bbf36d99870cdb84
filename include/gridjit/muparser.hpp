// A replacement for mu::Parser that compiles a formula once it has been used enough. It needs
// muparser 2.3.3 or later, which the host links itself.
#pragma once

#include <cfenv>
#include <cstdint>
#include <optional>
#include <thread>

#include <muParser.h>

#include <gridjit/detail/muparser_callbacks.hpp>
#include <gridjit/engine.hpp>

namespace gridjit {

/// muparser itself parses, reports errors, and evaluates until compiling pays. That depends on the
/// count of calls alone, so a run repeats exactly. Like mu::Parser, it serves one thread at a time.
class MuParser : public mu::Parser {
 public:
  MuParser() = default;
  /// By default, parsers share an engine that keeps nothing on disk.
  explicit MuParser(const Engine& engine) { settings_.engine = engine; }
  MuParser(const mu::Parser& other) : mu::Parser(other) {}
  MuParser(const MuParser& other) : mu::Parser(other), settings_(other.settings_) {}
  MuParser& operator=(const MuParser& other) {
    mu::Parser::operator=(other);
    settings_ = other.settings_;
    state_ = {};
    return *this;
  }
  ~MuParser() override = default;

  void SetExpr(const mu::string_type& formula) {
    state_ = {};
    mu::Parser::SetExpr(formula);
  }

  double Eval() const {
    if (is_ready())
      return state_.only_result != nullptr ? state_.only_result() : run()[state_.result_count - 1];
    const double result = mu::Parser::Eval();
    count_call();
    return result;
  }

  double* Eval(int& count) const {
    if (is_ready()) {
      count = static_cast<int>(state_.result_count);
      return run();
    }
    double* const results = mu::Parser::Eval(count);
    count_call();
    return results;
  }

  /// Bulk mode, in which each variable is an array of `size`.
  void Eval(double* results, int size) {
    // muparser parses anew for each bulk, and shares its points among threads.
    constexpr std::int64_t kCallsPerParse = 100;
    static const std::int64_t threads = std::max(std::thread::hardware_concurrency(), 1U);
    const std::int64_t worth = kCallsPerParse + size / threads;
    if (!is_current() && worth > 100 * kCallsPerParse) parse();
    if (size > 0 && is_current() &&
        (state_.bulk || ((state_.bulk_calls += worth) >= state_.bulk_after && compile_bulk())) &&
        run_bulk(results, size))
      return;
    state_.is_bulk_compiled = false;
    const bool was_current = is_current();
    mu::Parser::Eval(results, size);
    if (!was_current) start_counting();
    has_parsed_ = false;
  }

  /// Compiles now, if it can, and returns whether it did. It throws what Eval would for a bad
  /// formula.
  bool Compile() const {
    if (!is_current()) parse();
    if (!state_.function) compile();
    return state_.function.has_value();
  }

  /// Whether compiled code serves Eval of one point, and whether it served the latest bulk.
  [[nodiscard]] bool IsCompiled() const { return is_ready(); }
  [[nodiscard]] bool IsBulkCompiled() const { return is_current() && state_.is_bulk_compiled; }

  /// Why muparser evaluates one point; empty if it does not.
  [[nodiscard]] std::string WhyNotCompiled() const {
    if (is_ready()) return {};
    if (!state_.problem.empty()) return state_.problem;
    if (!is_current()) return "it has not been evaluated yet";
    const std::string& problem = translation().problem;
    return problem.empty() ? "it has not been evaluated often enough" : problem;
  }

  /// Compiles after so many calls, or points of bulks, rather than when that pays. A negative
  /// number means never.
  void SetCompileAfter(std::int64_t calls) {
    settings_.compile_after = calls < 0 ? kNever : calls;
    state_ = {};
  }

  /// Gives a function of DefineFun its form on a GPU: `__device__ double NAME(double, ...)`.
  void DefineCudaFun(const std::string& name, const std::string& source) {
    settings_.cuda_sources[name] = source;
  }

  /// What Eval would return with the variables of the axes' names at each point of the grid. No
  /// variable changes. It throws mu::ParserError for a bad formula, and otherwise gridjit::Error.
  Array EvalGrid(const Axes& axes, Options options = {}) const {  // NOLINT(modernize-use-nodiscard)
    if (!is_current()) parse();
    std::vector<double*> along;
    for (const NamedAxis& axis : axes) {
      const auto found = GetVar().find(axis.name);
      if (found == GetVar().end())
        throw gridjit::Error(ErrorKind::Name,
                             "the axis '" + axis.name + "' is no variable of the parser");
      along.push_back(found->second);
    }
    const detail::MuTranslation& own = translation();
    const bool is_on_gpu = options.device.is_cuda() || options.stream ||
                           (!options.out.empty() && options.out.begin()->view.device().is_cuda());
    if (!is_on_gpu && (!own.problem.empty() || !own.calls.empty()))
      return eval_point_by_point(axes, along, std::move(options));
    require_form_on_gpu(own);

    // An axis that the formula does not read gets a name that it has no use for.
    Axes renamed = axes;
    Inputs scalars;
    for (std::size_t a = 0; a < axes.size(); ++a) renamed[a].name = "a" + std::to_string(a);
    std::string text;
    for (std::size_t v = 0; v < own.variables.size(); ++v) {
      const std::string name = "v" + std::to_string(v);
      const auto axis = std::ranges::find(along, own.variables[v]);
      if (axis == along.end()) scalars.emplace_back(name, *own.variables[v]);
      // The product makes a real of the integers of a range.
      if (axis != along.end()) text += name + "=1.0*a" + std::to_string(axis - along.begin()) + ";";
    }
    return engine_for(own).eval(text + own.statements + own.results.back(), renamed, scalars,
                                options);
  }

 private:
  static constexpr std::int64_t kNever = INT64_MAX;

  struct Settings {
    std::optional<Engine> engine{};
    std::optional<std::int64_t> compile_after{};
    std::map<std::string, std::string> cuda_sources{};
  };

  /// What is known of the bytecode as it stands.
  struct State {
    std::size_t tokens = 0;   ///< 0 if nothing is.
    std::size_t witness = 0;  ///< The place of its first variable.
    mu::ECmdCode witness_code = mu::cmUNKNOWN;
    const double* witness_variable = nullptr;
    std::int64_t calls_left = 0;
    std::int64_t bulk_calls = 0;
    std::int64_t bulk_after = kNever;
    std::optional<detail::MuTranslation> translation{};
    std::string problem{};

    std::optional<Function> function{};
    Function::ArrayPointer code = nullptr;
    double (*only_result)() =
        nullptr;  ///< The same code, if nothing is assigned and there is no list.
    std::size_t result_count = 0;
    std::vector<double*> written{};
    std::vector<double> values{};  ///< The results, and what is to be written.

    std::optional<Kernel> bulk{};
    bool is_bulk_compiled = false;
  };

  /// muparser calls it for each variable that it parses, even through a reference to mu::Parser.
  void OnDetectVar(mu::string_type* formula, int& begin, int& end) final {
    has_parsed_ = true;
    mu::Parser::OnDetectVar(formula, begin, end);
  }

  /// Any change empties the bytecode, and new bytecode with a variable sets `has_parsed_`.
  [[nodiscard]] bool is_current() const {
    if (has_parsed_ || state_.tokens == 0 || bytecode_.GetSize() != state_.tokens) return false;
    const mu::SToken& witness = bytecode_.GetBase()[state_.witness];
    return witness.Cmd == state_.witness_code && witness.Val.ptr == state_.witness_variable;
  }
  [[nodiscard]] bool is_ready() const { return state_.code != nullptr && is_current(); }

  /// The time to compile over the least that muparser takes for a call, so that at no count of
  /// calls has compiling cost more than muparser had by then.
  void start_counting() const {
    state_ = {};
    has_parsed_ = false;
    const mu::SToken* const first = bytecode_.GetBase();
    const mu::SToken* const end = first + bytecode_.GetSize();
    const mu::SToken* witness = std::find_if(first, end, [](const mu::SToken& token) {
      return token.Cmd >= mu::cmVAR && token.Cmd <= mu::cmVARMUL && token.Cmd != mu::cmVAL;
    });
    if (witness == end) {
      state_.problem = "it has no variable";
      state_.calls_left = kNever;
      return;
    }
    state_.tokens = bytecode_.GetSize();
    state_.witness = static_cast<std::size_t>(witness - first);
    state_.witness_code = witness->Cmd;
    state_.witness_variable = witness->Val.ptr;

    // In nanoseconds. A side of a choice may never run, so it counts for compiling alone.
    std::int64_t compiling = 6'000'000;
    std::int64_t call = 2;
    int depth = 0;
    for (const mu::SToken* token = first; token != end; ++token) {
      const bool is_call = token->Cmd == mu::cmFUNC || token->Cmd == mu::cmPOW;
      compiling += is_call ? 700'000 : 60'000;
      if (depth == 0) call += is_call ? 4 : 2;
      depth += token->Cmd == mu::cmIF ? 1 : token->Cmd == mu::cmENDIF ? -1 : 0;
    }
    // The code of a single token has no interpreter to save.
    state_.calls_left =
        settings_.compile_after.value_or(state_.tokens > 2 ? compiling / call : kNever);
    state_.bulk_after = settings_.compile_after.value_or(4 * compiling / call);
  }

  /// It adds next to nothing to a call that muparser has served.
  void count_call() const {
    if (--state_.calls_left <= 0 || has_parsed_) reconsider();
  }
  [[gnu::noinline]] void reconsider() const {
    if (!is_current()) {
      start_counting();
      --state_.calls_left;
    }
    if (state_.calls_left <= 0) compile();
  }

  /// Without evaluating, unless that is the way to an error.
  void parse() const {
    for (const auto& [name, variable] : GetUsedVar()) {
      if (variable == nullptr) mu::Parser::Eval();
    }
    start_counting();
  }

  [[nodiscard]] const detail::MuTranslation& translation() const {
    if (!state_.translation) state_.translation = detail::MuTranslator(*this).run();
    return *state_.translation;
  }

  [[nodiscard]] Engine engine_for(const detail::MuTranslation& own) const {
    static const auto* const shared = new Engine({.disk_cache_bytes = 0});
    return settings_.engine.value_or(*shared).with_definitions(
        detail::definitions_for(own, settings_.cuda_sources));
  }

  void compile() const {
    state_.calls_left = kNever;
    if (state_.tokens == 0) return;
    const detail::MuTranslation& own = translation();
    // Compiled code may compute a cheap side of a choice that is not taken.
    state_.problem = ::fegetexcept() > 0 ? "floating-point traps are on" : own.problem;
    if (!state_.problem.empty()) return;
    std::vector<std::string> values = own.results;
    for (const auto& [variable, value] : own.assigned) values.push_back(value);
    FunctionOptions options{.results = detail::numbered("r", values.size())};
    for (const double* variable : own.variables)
      options.variables.push_back({"v" + std::to_string(options.variables.size()), variable});
    try {
      const Function& function =
          state_.function.emplace(engine_for(own).function(own.formula(values), {}, options));
      state_.code = function.array_pointer();
      if (values.size() == 1) state_.only_result = function.pointer<double()>();
    } catch (const gridjit::Error& error) {
      state_.problem = error.cause();
      return;
    }
    state_.result_count = own.results.size();
    for (const auto& [variable, value] : own.assigned) state_.written.push_back(variable);
    state_.values.resize(values.size());
  }

  [[nodiscard]] double* run() const {
    double* results = state_.values.data();
    state_.code(nullptr, results);
    const double* next = results + state_.result_count;
    for (double* variable : state_.written) *variable = *next++;
    return results;
  }

  /// Callbacks stay with muparser, which calls each for every point.
  bool compile_bulk() {
    state_.bulk_after = kNever;
    const detail::MuTranslation& own = translation();
    if (!own.problem.empty() || !own.calls.empty()) return false;
    std::vector<std::string> values{own.results.back()};
    for (const auto& [variable, value] : own.assigned) values.push_back(value);
    try {
      state_.bulk = engine_for(own).compile(
          own.formula(values), {{"point", range(0)}}, detail::numbered("v", own.variables.size()),
          {.device = Device::cpu(), .results = detail::numbered("r", values.size())});
    } catch (const gridjit::Error&) {
      return false;
    }
    return true;
  }

  /// False, with nothing written, if the arrays overlap in a way that gridjit refuses.
  bool run_bulk(double* results, int size) {
    const detail::MuTranslation& own = translation();
    const Shape shape{size};
    Inputs inputs;
    for (double* variable : own.variables)
      inputs.emplace_back("v" + std::to_string(inputs.size()), View(variable, shape));
    std::vector<Output> outs{{"r0", View(results, shape)}};
    for (const auto& [variable, value] : own.assigned)
      outs.push_back({"r" + std::to_string(outs.size()), View(variable, shape)});
    try {
      if (state_.bulk) state_.bulk->run(outs, inputs, {.axes = {{"point", range(size)}}});
    } catch (const gridjit::Error& error) {
      if (error.kind() != ErrorKind::Argument) throw mu::ParserError(error.what());
      return false;
    }
    return state_.is_bulk_compiled = true;
  }

  void require_form_on_gpu(const detail::MuTranslation& own) const {
    if (!own.problem.empty())
      throw gridjit::Error(ErrorKind::Device,
                           "the formula cannot run on a GPU, since " + own.problem);
    for (const detail::MuCall& call : own.calls) {
      if (!settings_.cuda_sources.contains(call.name))
        throw gridjit::Error(
            ErrorKind::Device,
            "the function " + call.name + " has no CUDA source; give it some with DefineCudaFun");
    }
  }

  /// On this thread, so a callback sees what it would in the host's own loop.
  [[nodiscard]] Array eval_point_by_point(const Axes& axes, const std::vector<double*>& along,
                                          Options options) const {
    struct Saved {
      std::vector<std::pair<double*, double>> values;
      void restore() const {
        for (const auto& [variable, value] : values) *variable = value;
      }
    } saved;
    for (const auto& [name, variable] : GetVar()) saved.values.emplace_back(variable, *variable);
    std::function<double(const double*)> at = [&](const double* coordinates) {
      saved.restore();
      for (double* variable : along) *variable = *coordinates++;
      return Eval();
    };
    const auto callback = [](void* data, const double* coordinates) {
      return (*static_cast<decltype(at)*>(data))(coordinates);
    };
    Definitions definitions;
    definitions.add_native(
        "f", {axes.size(), callback, std::shared_ptr<void>(std::shared_ptr<void>(), &at)});
    Axes renamed = axes;
    std::string list;
    for (std::size_t a = 0; a < axes.size(); ++a)
      list += (a == 0 ? "" : ",") + (renamed[a].name = "a" + std::to_string(a));
    options.device = Device::cpu();
    options.threads = 1;
    const std::unique_ptr<const Saved, void (*)(const Saved*)> restorer(
        &saved, [](const Saved* own) { own->restore(); });
    return engine_for({})
        .with_definitions(definitions)
        .eval("f(" + list + ")", renamed, {}, options);
  }

  const mu::ParserByteCode& bytecode_ = GetByteCode();
  Settings settings_;
  mutable State state_;
  mutable bool has_parsed_ = false;
};

}  // namespace gridjit
