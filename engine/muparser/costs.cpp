#include "engine/muparser/costs.hpp"

#include <algorithm>
#include <thread>

#include "engine/muparser/shape.hpp"

namespace gridjit::muparser {

Costs::Costs(const MuFormula& formula, const Vocabulary& vocabulary) {
  // Compiling takes nanoseconds at most, with LLVM's start and the trial. The savings of a call are
  // tenths of one: machine code has no steps, but takes longer to reach and to leave for a function.
  std::int64_t compiling = 15'000'000;
  std::int64_t saving = -10;
  const bool inlines_calls = has_declared_calls(formula, vocabulary);
  int depth = 0;
  call = 2;
  for (const MuToken& token : formula.tokens) {
    const bool is_call = token.op == MuOp::Call || token.op == MuOp::Power;
    compiling += is_call ? 700'000 : 60'000;
    if (depth == 0) call += is_call ? 4 : 2;
    saving += (is_call ? (inlines_calls ? 40 : -4) : 4) / (depth + 1);
    depth += token.op == MuOp::If ? 1 : token.op == MuOp::EndIf && depth > 0 ? -1 : 0;
  }
  if (saving > 0) calls_before_machine_code = 10 * compiling / std::min(saving, 10 * call);
  worth_before_bulk_code = 3 * compiling / call;
}

std::int64_t worth_of_bulk(int size) {
  // muparser parses anew for each bulk, and shares its points among threads.
  constexpr std::int64_t kCallsPerParse = 100;
  static const std::int64_t threads = std::max(std::thread::hardware_concurrency(), 1U);
  return kCallsPerParse + size / threads;
}

bool is_large_bulk(int size) { return worth_of_bulk(size) > 4000; }

}  // namespace gridjit::muparser
