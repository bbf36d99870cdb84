#include "engine/backends/cpu/shield.hpp"

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <span>

#include "runtime/held_exceptions.hpp"

namespace gridjit::cpu {

void call_shielded(Function::ArrayPointer body, const double* arguments, double* results,
                   std::size_t count) {
  runtime::HeldExceptions held;
  body(arguments, results);
  int raised = held.release();
  if (raised == 0) return;
  const std::span all(results, count);
  if (std::ranges::all_of(all, [](double value) { return std::isfinite(value); })) return;
  if (std::ranges::none_of(all, [](double value) { return std::isnan(value); }))
    raised &= ~FE_INVALID;
  std::feraiseexcept(raised);
}

}  // namespace gridjit::cpu
