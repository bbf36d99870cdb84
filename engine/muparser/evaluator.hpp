// Counts the calls of one parser's formulas, and picks who evaluates them.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "engine/muparser/costs.hpp"
#include "engine/muparser/sharing.hpp"

namespace gridjit::muparser {

struct Settings {
  [[nodiscard]] const Engine& engine() const { return own_engine ? *own_engine : default_engine(); }

  std::optional<Engine> own_engine{};
  std::optional<std::int64_t> compile_after{};
  std::map<std::string, std::string> cuda_sources{};
  Vocabulary vocabulary{};
};

/// A point goes from muparser to threaded code after a few calls, and to machine code once that
/// pays. A bulk goes from muparser to a kernel.
///
/// Where the new code has the same bits, nobody can see the switch. The calls of all parsers then
/// count together, and a parser takes code that is there and never waits for another's compiling.
/// Where the bits may differ, only this parser's calls count, and it waits. So with `sin(x)` in
/// bulk mode the same bulk is the first to be compiled in every run, whatever other threads do.
class Evaluator {
 public:
  Evaluator(detail::MuSource& source, detail::MuEntry& entry) : source_(source), entry_(entry) {
    entry_.stack = &source.stack();
  }
  ~Evaluator() { forget(); }
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// It forgets the counts and the code, which the settings decide.
  Settings& settings_to_change();
  auto& cuda_sources() { return settings_.cuda_sources; }
  [[nodiscard]] detail::MuSource& source() const { return source_; }

  double evaluate(int* count);
  /// The same through the entry where it can, as MuParser goes.
  double evaluate_often() {
    if (!entry_.admits(source_.is_marked())) return evaluate(nullptr);
    return entry_.run != nullptr ? entry_.evaluate(nullptr) : source_.evaluate();
  }
  void evaluate_bulk(double* results, int size);
  bool compile_now();

  /// Finds the bytecode that Eval would run. It does not evaluate, unless that is the way to an
  /// error.
  void parse();
  /// Throws an Error if one that the parsed formula uses is false.
  void require_true_declarations();
  /// The parsed formula's, for a grid. It throws an Error whose cause says why, if there is none.
  Translation translate_for_grid();
  [[nodiscard]] const MuFormula& formula() const { return uses_.front().formula; }

  [[nodiscard]] bool is_compiled() const { return is_current() && uses_.front().runner != nullptr; }
  [[nodiscard]] bool is_machine_code() const {
    return is_compiled() && uses_.front().is_machine_code;
  }
  [[nodiscard]] bool is_bulk_compiled() const { return is_current() && is_bulk_compiled_; }
  [[nodiscard]] std::string why_not_compiled() const;

 private:
  /// This parser's use of a formula. It goes on when only the constants change.
  struct Use {
    MuFormula formula{};
    std::string problem{};
    Costs costs{};
    std::shared_ptr<SharedShape> shared{};  ///< Null until it is needed.

    std::int64_t calls = 0;
    std::int64_t unshared_calls = 0;
    std::int64_t calls_with_these_constants = 0;
    std::unique_ptr<Runner> runner{};
    bool owes_binding = false;  ///< Whether the runner's cost has gone into the debt.
    bool is_machine_code = false;
    bool is_final = false;               ///< Whether the runner is the last that it will have.
    bool is_forced = false;              ///< By Compile.
    bool has_true_declarations = false;  ///< Whether they have passed their check.

    std::int64_t bulk_worth = 0;
    std::int64_t bulk_points = 0;
  };

  [[nodiscard]] bool is_current() const { return !uses_.empty() && source_.is_marked(); }
  void forget();
  /// Call it once muparser has bytecode. What is known stays if that is as it was.
  void refresh();
  void switch_to_read();

  /// Counts the calls that the entry has served, and lets it serve no more.
  void tally();
  void open_entry();
  /// Returns the calls of all parsers.
  std::int64_t share_calls(Use& use);
  /// False if the trial has failed, or has not been paid for and this is not `at_any_cost`.
  bool join(Use& use, bool at_any_cost);
  /// If one is false, that becomes the formula's problem, and muparser evaluates it from then on.
  bool trusts_declarations();
  template <class Code>
  const Code* obtain(SharedCode<Code>& code, const Use& use, bool waits);

  /// After how many of this parser's calls it must have its last code.
  [[nodiscard]] std::int64_t deadline(const Use& use) const;
  void improve(Use& use);
  double evaluate_by_muparser(int* count);
  /// Whether to leave this call, on a bytecode that has changed, to muparser without a look.
  bool looks_away();
  /// muparser takes the first call after a change, unless the host has asked for other bits.
  [[nodiscard]] bool owes_compiled_call() const;

  [[nodiscard]] bool is_past_bulk_deadline(const Use& use, int size) const;
  const BulkCode* find_bulk_code(int size);
  void count_bulk(int size);

  detail::MuSource& source_;
  detail::MuEntry& entry_;
  Settings settings_;
  std::list<Use> uses_;  ///< The latest first, for a host that switches among formulas.
  MuFormula read_;
  std::int64_t debt_ = 0;  ///< What changes have cost, less the calls since.
  std::int64_t unwatched_calls_ = 0;
  std::int64_t granted_calls_ = 0;
  bool is_bulk_compiled_ = false;
};

}  // namespace gridjit::muparser
