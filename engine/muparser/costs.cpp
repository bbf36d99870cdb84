#include "engine/muparser/costs.hpp"

#include <algorithm>
#include <set>
#include <thread>

#include "engine/muparser/shape.hpp"

namespace gridjit::muparser {

Costs::Costs(const MuFormula& formula, const Vocabulary& vocabulary) {
  // Compiling is in nanoseconds, with LLVM's start and the trial, and a call's saving in tenths of
  // one. Machine code has no steps, but it takes longer to reach, and it remembers no function's
  // value. gridjit's functions are inline.
  std::int64_t compiling = 10'000'000;
  std::int64_t saving = -5;
  const std::int64_t saving_of_call = takes_gridjit_functions(formula, vocabulary) ? 40 : -40;
  std::set<const Declaration*> to_check;
  int depth = 0;
  call = 2;
  for (const MuToken& token : formula.tokens) {
    const bool is_call = token.op == MuOp::Call || token.op == MuOp::Power;
    compiling += is_call ? 700'000 : 60'000;
    if (const Declaration* declaration = vocabulary.declaration(token))
      compiling += to_check.insert(declaration).second ? 2'000'000 : 0;
    if (depth == 0) call += is_call ? 4 : 2;
    saving += (is_call ? saving_of_call : 1) * (depth == 0 ? 2 : 1) / 2;
    depth += token.op == MuOp::If ? 1 : token.op == MuOp::EndIf && depth > 0 ? -1 : 0;
  }
  if (formula.tokens.size() == 1) call = 1;  // muparser has a short cut for it.
  if (saving > 0) calls_before_machine_code = 10 * compiling / std::min(saving, 10 * call);
  worth_before_bulk_code = 4 * compiling / call;
}

std::int64_t worth_of_bulk(int size) {
  // muparser parses anew for each bulk, and shares its points among threads.
  constexpr std::int64_t kCallsPerParse = 100;
  static const std::int64_t threads = std::max(std::thread::hardware_concurrency(), 1U);
  return kCallsPerParse + size / threads;
}

bool is_large_bulk(int size) { return worth_of_bulk(size) > 4000; }

}  // namespace gridjit::muparser
