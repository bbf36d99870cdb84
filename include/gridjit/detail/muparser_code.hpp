// Counts the calls of a mu::Parser's formula, and compiles it once that pays. It is part of
// gridjit/muparser.hpp, and no interface of its own.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <thread>

#include <gridjit/detail/muparser_callbacks.hpp>
#include <gridjit/detail/muparser_mark.hpp>
#include <gridjit/detail/muparser_trial.hpp>
#include <gridjit/engine.hpp>

namespace gridjit::detail {

inline constexpr std::int64_t kMuNever = INT64_MAX;

struct MuSettings {
  std::optional<Engine> own_engine{};
  std::optional<std::int64_t> compile_after{};
  std::map<std::string, std::string> cuda_sources{};

  [[nodiscard]] Engine engine(const Definitions& definitions = {}) const {
    static const auto* const shared = new Engine({.disk_cache_bytes = 0});
    return own_engine.value_or(*shared).with_definitions(definitions);
  }
};

class MuCode {
 public:
  MuCode(const mu::Parser& parser, const MuSettings& settings)
      : parser_(parser), bytecode_(parser), settings_(settings) {}

  [[nodiscard]] bool is_current() const { return bytecode_.is_marked(); }
  [[nodiscard]] bool is_compiled() const { return state_.of_arrays != nullptr && is_current(); }
  [[nodiscard]] bool is_bulk_compiled() const { return state_.is_bulk_compiled && is_current(); }

  double evaluate() {
    if (is_compiled())
      return state_.only_result != nullptr ? *state_.results = state_.only_result()
                                           : run_all()[state_.result_count - 1];
    if (is_current() && --state_.calls_left >= 0) return parser_.Eval();
    return evaluate_with_care();
  }

  double* evaluate(int& count) {
    if (!is_compiled() && (!is_current() || --state_.calls_left < 0)) prepare();
    if (is_compiled()) {
      count = static_cast<int>(state_.result_count);
      return run_all();
    }
    double* const results = parser_.Eval(count);
    count_first_call();
    // A host may keep reading there.
    return state_.results = results;
  }

  /// False if muparser is to serve it, after which `refresh` is due.
  bool evaluate_bulk(double* results, int size) {
    // muparser parses anew for each bulk, and shares its points among threads.
    constexpr std::int64_t kCallsPerParse = 100;
    static const std::int64_t threads = std::max(std::thread::hardware_concurrency(), 1U);
    const std::int64_t worth = kCallsPerParse + size / threads;
    // A bytecode that has been restored may mean something else than its text does by now.
    if (worth > 100 * kCallsPerParse || expects_code()) {
      if (!is_current() || kMuRestoresBytecode<mu::Parser>) parse_text();
    }
    state_.is_bulk_compiled = false;
    if (size <= 0 || !is_current()) return false;
    state_.bulk_calls_left -= settings_.compile_after ? size : worth;
    if (state_.bulk_calls_left < 0) {
      parse_text();
      compile_bulk();
    }
    return state_.is_bulk_compiled = state_.bulk && run_bulk(*state_.bulk, results, size);
  }

  /// Finds the bytecode that Eval would run. It does not evaluate, unless that is the way to an
  /// error.
  void parse() {
    if (is_current()) return;
    if (bytecode_.is_empty()) return parse_text();
    // Parsing would replace what SetByteCode has put there.
    if (!bytecode_.is_ready()) parser_.Eval();
    refresh();
  }

  /// Call it once muparser has bytecode. What is known stays if that is as it was.
  void refresh() {
    if (is_current() || !bytecode_.is_regular()) return;
    if (std::vector<std::uint64_t> words = bytecode_.fingerprint(); words != state_.words)
      switch_to(std::move(words));
    state_.results = state_.values.data() + state_.first_result;
    bytecode_.mark();
  }

  void start_counting() {
    // In nanoseconds: the most that compiling takes, and the least that a call of muparser does. So
    // by the time it compiles, that at most doubles the time so far.
    std::int64_t compiling = 10'000'000;
    std::int64_t call = 2;
    int depth = 0;
    for (const mu::SToken& token : bytecode_.tokens()) {
      const bool is_call = token.Cmd == mu::cmFUNC || token.Cmd == mu::cmPOW;
      compiling += is_call ? 700'000 : 60'000;
      if (depth == 0) call += is_call ? 4 : 2;
      depth += token.Cmd == mu::cmIF ? 1 : token.Cmd == mu::cmENDIF ? -1 : 0;
    }
    // For a single token, muparser has a short cut that is as quick.
    state_.calls_left = settings_.compile_after.value_or(
        bytecode_.tokens().size() > 1 ? compiling / call : kMuNever);
    state_.bulk_calls_left = settings_.compile_after.value_or(4 * compiling / call);
  }

  void forget() {
    state_ = {};
    earlier_.clear();
    if (!is_current()) return;
    state_.words = bytecode_.fingerprint();
    start_counting();
  }

  bool compile_now() {
    parse();
    if (is_current() && !state_.function) compile();
    if (!state_.bulk) state_.bulk_calls_left = 0;
    return is_compiled();
  }

  [[nodiscard]] std::string why_not_compiled() {
    if (is_compiled()) return {};
    if (!bytecode_.is_empty() && !bytecode_.is_regular()) return kMuIrregular;
    if (!is_current()) return "it has not been evaluated since it was changed or parsed";
    if (!state_.problem.empty()) return state_.problem;
    return translation().problem.empty() ? "it has not been evaluated often enough"
                                         : translation().problem;
  }

  /// As MuTranslator does, if this muparser's bytecode can be trusted to mean what that assumes.
  [[nodiscard]] MuTranslation translate(bool orders_calls) const {
    if (!is_current()) return {.problem = kMuIrregular};
    if (!mu_passes_trial())
      return {.problem = "this muparser's bytecode does not mean what gridjit expects"};
    return MuTranslator(parser_, orders_calls).run();
  }

 private:
  struct State {
    std::vector<std::uint64_t> words{};  ///< What the bytecode means.
    std::int64_t calls_left = kMuNever;
    std::int64_t bulk_calls_left = kMuNever;
    std::optional<MuTranslation> translation{};
    std::string problem{};

    std::optional<Function> function{};
    Function::ArrayPointer of_arrays = nullptr;
    double (*only_result)() = nullptr;  ///< The same code, if it gives one value.
    std::vector<double> values{};       ///< As MuTranslation::as_vector lists them.
    std::size_t first_result = 0;
    std::size_t result_count = 0;
    double* results = nullptr;  ///< Among the values, or where muparser has put them before.
    std::vector<double*> assigned{};

    std::optional<Kernel> bulk{};
    bool is_bulk_compiled = false;
  };

  void parse_text() {
    bool is_sound = false;
    try {
      is_sound = std::ranges::all_of(parser_.GetUsedVar(),
                                     [](const auto& used) { return used.second != nullptr; });
    } catch (const mu::ParserError&) {
      is_sound = false;  // Eval may name another cause, since it knows no undefined variables.
    }
    if (!is_sound) parser_.Eval();
    bytecode_.keep_text();
    refresh();
  }

  void switch_to(std::vector<std::uint64_t> words) {
    constexpr std::size_t kMostEarlier = 15;
    const auto known = std::ranges::find(earlier_, words, &State::words);
    if (!state_.words.empty()) earlier_.push_front(std::move(state_));
    if (known != earlier_.end()) {
      state_ = std::move(*known);
      earlier_.erase(known);
      return;
    }
    if (earlier_.size() > kMostEarlier) earlier_.pop_back();
    state_ = {.words = std::move(words)};
    start_counting();
  }

  [[nodiscard]] bool expects_code() const {
    return state_.function || state_.bulk || settings_.compile_after == 0;
  }

  void prepare() {
    if (expects_code() && (bytecode_.is_empty() || bytecode_.is_ready())) parse();
    if (is_current() && state_.calls_left <= 0) compile();
  }

  /// A host that switches formulas before each call makes no other kind.
  void count_first_call() {
    const bool is_first = !is_current();
    refresh();
    if (is_first && !earlier_.empty() && is_current() && --state_.calls_left < 0) compile();
  }

  [[gnu::noinline]] double evaluate_with_care() {
    prepare();
    if (is_compiled()) return evaluate();
    const double result = parser_.Eval();
    count_first_call();
    return result;
  }

  const MuTranslation& translation() {
    std::optional<MuTranslation>& own = state_.translation;
    return own ? *own : own.emplace(translate(true));
  }

  void compile() {
    state_.calls_left = kMuNever;
    if (state_.function) return;
    const MuTranslation& own = translation();
    state_.problem = own.problem;
    if (!state_.problem.empty()) return;
    FunctionOptions options;
    for (const double* variable : own.variables)
      options.variables.push_back({"v" + std::to_string(options.variables.size()), variable});
    try {
      const Function& function = state_.function.emplace(
          settings_.engine(callbacks_of(own)).function(own.as_vector(), {}, options));
      state_.values.resize(function.result_count());
      state_.of_arrays = function.array_pointer();
      if (function.result_count() == 1) state_.only_result = function.pointer<double()>();
    } catch (const Error& error) {
      state_.problem = error.cause();
      return;
    }
    state_.first_result = own.calls.empty() ? 0 : 1;
    state_.result_count = own.results.size();
    if (state_.results == nullptr) state_.results = &state_.values[state_.first_result];
    for (const auto& [variable, value] : own.assigned) state_.assigned.push_back(variable);
  }

  double* run_all() {
    state_.of_arrays(nullptr, state_.values.data());
    const double* next = &state_.values[state_.first_result];
    for (std::size_t r = 0; r < state_.result_count; ++r) state_.results[r] = *next++;
    for (double* variable : state_.assigned) *variable = *next++;
    return state_.results;
  }

  /// Callbacks stay with muparser, which calls each for every point.
  void compile_bulk() {
    state_.bulk_calls_left = kMuNever;
    const MuTranslation& own = translation();
    if (state_.bulk || !own.problem.empty() || !own.calls.empty()) return;
    std::string text = own.statements + "r0=" + own.results.back();
    std::size_t count = 1;
    for (const auto& [variable, value] : own.assigned)
      text += ";r" + std::to_string(count++) + "=" + value;
    try {
      state_.bulk = settings_.engine().compile(
          text, {{"point", range(0)}}, numbered("v", own.variables.size()),
          {.device = Device::cpu(), .results = numbered("r", count)});
    } catch (const Error&) {
      state_.bulk.reset();
    }
  }

  /// False, with nothing written, if the arrays overlap in a way that gridjit refuses.
  bool run_bulk(const Kernel& kernel, double* results, int size) {
    const MuTranslation& own = translation();
    const Shape shape{size};
    Inputs inputs;
    for (double* variable : own.variables)
      inputs.emplace_back("v" + std::to_string(inputs.size()), View(variable, shape));
    std::vector<Output> outs{{"r0", View(results, shape)}};
    for (const auto& [variable, value] : own.assigned)
      outs.push_back({"r" + std::to_string(outs.size()), View(variable, shape)});
    try {
      kernel.run(outs, inputs, {.axes = {{"point", range(size)}}});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Argument) throw mu::ParserError(error.what());
      return false;
    }
    return true;
  }

  const mu::Parser& parser_;
  MuBytecode bytecode_;
  const MuSettings& settings_;
  State state_;
  std::list<State> earlier_;  ///< The latest first, for a host that switches among formulas.
};

}  // namespace gridjit::detail
