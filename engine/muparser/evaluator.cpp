#include "engine/muparser/evaluator.hpp"

#include <algorithm>
#include <cerrno>

#include "engine/muparser/declaration_check.hpp"
#include "engine/muparser/shape.hpp"
#include "engine/muparser/threaded_code.hpp"
#include "engine/muparser/trial.hpp"
#include "runtime/cpu_target.hpp"

namespace gridjit::muparser {
namespace {

/// How many calls a parser counts by itself, so that threads do not contend for the total.
constexpr std::int64_t kCallsPerBatch = 8192;
/// How many it leaves to muparser before it asks again whether the trial is over.
constexpr std::int64_t kCallsPerPoll = 1024;
constexpr std::size_t kMostUses = 16;

/// The nanoseconds that muparser has spent in this process, as far as they pay for a trial.
std::atomic<std::int64_t> work_before_trial = 0;

/// In another mode, machine code would go unused, and a kernel would not have muparser's bits.
bool is_in_default_mode() { return runtime::float_flags_in_default_mode().has_value(); }

/// A host may take errno after Eval for the formula's, so trials and compiling leave no trace
/// there.
class KeptErrno {
 public:
  KeptErrno() = default;
  ~KeptErrno() { errno = before_; }
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;

 private:
  int before_ = errno;
};

}  // namespace

Settings& Evaluator::settings_to_change() {
  forget();
  return settings_;
}

void Evaluator::forget() {
  tally();
  for (Use& use : uses_) share_calls(use);
  uses_.clear();
  is_bulk_compiled_ = false;
}

void Evaluator::parse() {
  if (is_current()) return;
  if (source_.is_empty()) {
    source_.parse_text();
  } else if (!source_.is_ready()) {
    source_.evaluate();  // Parsing would replace what SetByteCode has put there.
  }
  refresh();
}

void Evaluator::refresh() {
  if (is_current() || !source_.is_regular()) return;
  tally();
  source_.read(read_);
  switch_to_read();
  entry_.result_count = std::max(formula().result_count, 1);
  source_.mark();
}

void Evaluator::switch_to_read() {
  auto known = std::ranges::find_if(uses_, [&](const Use& use) {
    return differ_only_in_constants(use.formula, read_, settings_.vocabulary);
  });
  debt_ += known == uses_.end() ? kCostOfNew : kCostOfKnown;
  if (known == uses_.end()) {
    if (uses_.size() == kMostUses) {
      share_calls(uses_.back());
      uses_.pop_back();
    }
    uses_.push_front({read_, problem_of(read_), Costs(read_, settings_.vocabulary)});
    return;
  }
  uses_.splice(uses_.begin(), uses_, known);
  if (are_identical(known->formula, read_)) return;
  known->runner.reset();
  known->is_machine_code = known->is_final = known->owes_binding = false;
  known->calls_with_these_constants = 0;
  std::swap(known->formula, read_);
}

void Evaluator::tally() {
  const std::int64_t calls = granted_calls_ - std::max<std::int64_t>(entry_.calls_left, 0);
  granted_calls_ = entry_.calls_left = 0;
  debt_ = std::max<std::int64_t>(debt_ - calls, 0);
  if (uses_.empty()) return;
  Use& use = uses_.front();
  use.calls += calls;
  use.unshared_calls += calls;
  use.calls_with_these_constants += calls;
  if (settings_.vocabulary.dialect == nullptr && source_.dialect().load() == nullptr &&
      use.problem.empty() && !settings_.compile_after)
    work_before_trial.fetch_add(calls * use.costs.call, std::memory_order_relaxed);
}

void Evaluator::open_entry() {
  const Use& use = uses_.front();
  entry_.run = use.runner != nullptr ? use.runner->run : nullptr;
  entry_.state = use.runner != nullptr ? use.runner->state : nullptr;
  // Without a runner it comes back soon, since another thread's trial may end at any time.
  const std::int64_t unbound = use.owes_binding ? kCallsPerPoll : kCallsBeforeBinding;
  const std::int64_t batch = use.runner != nullptr ? kCallsPerBatch : unbound;
  entry_.calls_left = granted_calls_ =
      use.is_final ? kNever / 2 : std::clamp<std::int64_t>(deadline(use) - use.calls, 0, batch);
}

std::int64_t Evaluator::share_calls(Use& use) {
  if (use.shared == nullptr) return 0;
  return use.shared->point.add_calls(std::exchange(use.unshared_calls, 0));
}

bool Evaluator::join(Use& use, bool at_any_cost) {
  if (!use.problem.empty()) return false;
  if (use.shared != nullptr) return true;
  if (source_.dialect().load() == nullptr && !at_any_cost) {
    // The thread that takes the work makes the trial, and the others go on.
    std::int64_t work = work_before_trial.load(std::memory_order_relaxed);
    if (work < kWorkBeforeTrial || !work_before_trial.compare_exchange_strong(work, -10 * work))
      return false;
  }
  settings_.vocabulary.dialect = &find_dialect(source_);
  if (!settings_.vocabulary.dialect->has_known_operations) {
    use.problem = kFailedTrial;
    return false;
  }
  // gridjit's functions may have other bits on another target.
  use.shared = find_shape(shape_of(use.formula, settings_.vocabulary) +
                          (settings_.own_engine ? settings_.own_engine->cpu_target() : ""));
  return true;
}

void Evaluator::require_true_declarations() {
  if (!is_current() || uses_.front().has_true_declarations) return;
  Use& use = uses_.front();
  try {
    check_declarations(use.formula, settings_.vocabulary);
  } catch (const Error& error) {
    tally();
    use.problem = error.cause();
    use.runner.reset();
    use.is_final = true;
    throw;
  }
  use.has_true_declarations = true;
}

bool Evaluator::trusts_declarations() try {
  if (uses_.front().problem.empty()) require_true_declarations();
  return uses_.front().problem.empty();
} catch (const Error&) {
  return false;
}

template <class Code>
const Code* Evaluator::obtain(SharedCode<Code>& code, const Use& use, bool waits) {
  if (!trusts_declarations()) return nullptr;
  return code.get(waits, [&] {
    if (!translations_agree(source_)) throw Error(ErrorKind::Unsupported, kFailedTrial);
    return std::make_unique<Code>(use.formula, settings_.vocabulary, settings_.engine());
  });
}

std::int64_t Evaluator::deadline(const Use& use) const {
  if (use.is_forced) return 0;
  if (settings_.compile_after) return *settings_.compile_after;
  return takes_gridjit_functions(use.formula, settings_.vocabulary)
             ? use.costs.calls_before_machine_code
             : kNever;
}

void Evaluator::improve(Use& use) {
  if (use.is_final) return;
  const bool is_due = use.calls >= deadline(use);
  if (!is_due) {
    use.is_final = settings_.compile_after == kNever;
    if (settings_.compile_after || use.calls_with_these_constants < kCallsBeforeBinding) return;
  }
  // It is owed whether or not the trial is over, so other threads have no say in which calls count.
  if (!std::exchange(use.owes_binding, true)) debt_ += kCostOfBinding;
  const KeptErrno kept;
  if (!join(use, is_due)) {
    use.is_final = !use.problem.empty();
    return;
  }
  if (use.runner == nullptr)
    use.runner = make_threaded_code(use.formula, settings_.vocabulary, entry_);
  SharedCode<MachineCode>& shared = use.shared->point;
  const std::int64_t worthwhile = use.costs.calls_before_machine_code;
  const bool pays = share_calls(use) >= worthwhile || shared.is_made();
  const bool keeps_bits = !takes_gridjit_functions(use.formula, settings_.vocabulary) ||
                          is_exact_in_gridjit(use.formula, settings_.vocabulary);
  if (worthwhile == kNever || has_opaque_calls(use.formula, settings_.vocabulary)) {
    // Machine code would reach the host's callbacks more slowly than threaded code does.
    use.is_final = true;
  } else if (is_due || (pays && keeps_bits && is_in_default_mode())) {
    // It is asked first, since another thread may finish in between.
    const bool is_known = is_due || shared.is_made();
    const MachineCode* code = obtain(shared, use, is_due);
    if (code != nullptr) use.runner = code->bind(use.formula, entry_, std::move(use.runner));
    use.is_machine_code = code != nullptr;
    use.is_final = code != nullptr || is_known;
  }
}

double Evaluator::evaluate_by_muparser(int* count) {
  if (count == nullptr) return source_.evaluate();
  const double* results = source_.evaluate(*count);
  return results[*count - 1];
}

bool Evaluator::looks_away() {
  // SetByteCode before each call takes less than we would to notice it. A parse takes more.
  constexpr std::int64_t kMostDebt = 2048;
  if (source_.is_empty() || settings_.compile_after) debt_ = unwatched_calls_ = 0;
  if (debt_ > kMostDebt) unwatched_calls_ = std::exchange(debt_, 0);
  return std::exchange(unwatched_calls_, std::max<std::int64_t>(unwatched_calls_ - 1, 0)) > 0;
}

bool Evaluator::owes_compiled_call() const {
  if (uses_.empty()) return settings_.compile_after == 0;
  const Use& use = uses_.front();
  return use.calls >= deadline(use) &&
         (settings_.compile_after || takes_gridjit_functions(use.formula, settings_.vocabulary));
}

double Evaluator::evaluate(int* count) {
  if (!source_.is_marked() && looks_away()) return evaluate_by_muparser(count);
  tally();
  if (owes_compiled_call() && (source_.is_empty() || source_.is_ready())) parse();
  // A mark outlasts a change of the settings.
  if (source_.is_marked()) refresh();
  if (is_current()) improve(uses_.front());
  if (is_compiled()) {
    open_entry();
    --entry_.calls_left;
    return entry_.evaluate(count);
  }
  const double last = evaluate_by_muparser(count);
  refresh();
  if (!is_current()) return last;
  granted_calls_ = 1;
  tally();
  // A host that switches formulas before each call makes no other kind.
  if (uses_.front().calls > deadline(uses_.front())) improve(uses_.front());
  open_entry();
  return last;
}

bool Evaluator::compile_now() {
  parse();
  if (!is_current()) return false;
  require_true_declarations();
  tally();
  Use& use = uses_.front();
  use.is_forced = true;
  use.is_final = use.is_machine_code;
  improve(use);
  open_entry();
  return is_compiled();
}

std::string Evaluator::why_not_compiled() const {
  if (is_compiled()) return {};
  if (!source_.is_empty() && !source_.is_regular()) return kIrregular;
  if (!is_current()) return "it has not been evaluated since it was changed or parsed";
  const std::string& problem = uses_.front().problem;
  return problem.empty() ? "it has not been evaluated often enough" : problem;
}

Translation Evaluator::translate_for_grid() {
  std::string problem = is_current() ? uses_.front().problem : kIrregular;
  if (problem.empty()) {
    const std::lock_guard lock(compile_mutex());
    if (!translations_agree(source_)) problem = kFailedTrial;
  }
  if (!problem.empty()) throw Error(ErrorKind::Unsupported, problem);
  settings_.vocabulary.dialect = &find_dialect(source_);
  return translate(formula(), settings_.vocabulary, Functions::Gridjit);
}

bool Evaluator::is_past_bulk_deadline(const Use& use, int size) const {
  if (use.is_forced) return true;
  if (settings_.compile_after) return use.bulk_points + size > *settings_.compile_after;
  return use.bulk_worth + worth_of_bulk(size) > use.costs.worth_before_bulk_code;
}

const BulkCode* Evaluator::find_bulk_code(int size) {
  const bool is_likely =
      is_large_bulk(size) || (uses_.empty() ? size > settings_.compile_after.value_or(kNever)
                                            : is_past_bulk_deadline(uses_.front(), size));
  if (size <= 0 || !is_likely) return nullptr;
  const KeptErrno kept;
  // muparser's bulk parses the text anew, which may mean something else than a restored bytecode.
  if (!is_current() || source_.may_be_restored()) source_.parse_text();
  refresh();
  if (!is_current()) return nullptr;
  Use& use = uses_.front();
  const bool is_due = is_past_bulk_deadline(use, size);
  if (!join(use, is_due)) return nullptr;
  SharedCode<BulkCode>& shared = use.shared->bulk;
  const bool pays = !settings_.compile_after && is_in_default_mode() &&
                    is_exact_in_gridjit(use.formula, settings_.vocabulary) &&
                    (shared.is_made() || shared.add_calls(0) > use.costs.worth_before_bulk_code);
  return is_due || pays ? obtain(shared, use, is_due) : nullptr;
}

void Evaluator::count_bulk(int size) {
  if (size <= 0 || !is_current()) return;
  Use& use = uses_.front();
  const std::int64_t worth = worth_of_bulk(size);
  use.bulk_points += size;
  use.bulk_worth += worth;
  if (settings_.compile_after) return;
  if (join(use, false)) {
    use.shared->bulk.add_calls(worth);
  } else if (use.problem.empty()) {
    work_before_trial.fetch_add(worth * use.costs.call, std::memory_order_relaxed);
  }
}

void Evaluator::evaluate_bulk(double* results, int size) {
  is_bulk_compiled_ = false;
  const BulkCode* code = find_bulk_code(size);
  try {
    is_bulk_compiled_ = code != nullptr && code->run(formula(), results, size);
  } catch (const Error& error) {
    source_.fail(error.what());
  }
  if (!is_bulk_compiled_) source_.evaluate_bulk(results, size);
  refresh();
  count_bulk(size);
}

}  // namespace gridjit::muparser
