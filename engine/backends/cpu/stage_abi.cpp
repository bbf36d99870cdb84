#include "engine/backends/cpu/stage_abi.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <span>

#include "engine/step/cost.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::cpu {

void compute_lanes(std::uint32_t row, std::uint32_t is_single, std::uint64_t lanes, const void* x,
                   const void* y, void* results) {
  const ir::Function& function = ir::function_table()[row];
  // At an order of a million, one lane takes milliseconds and a tile would take seconds.
  constexpr double kLongOrder = 1000;
  const auto compute = [&]<class Real>(Real* out) {
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      const double first = static_cast<const Real*>(x)[lane];
      if (std::isgreater(std::abs(first), kLongOrder) && step::has_order(function) &&
          runtime::is_stopped())
        return;
      out[lane] = static_cast<Real>(function.reference(first, static_cast<const Real*>(y)[lane]));
    }
  };
  if (is_single != 0) {
    compute(static_cast<float*>(results));
  } else {
    compute(static_cast<double*>(results));
  }
}

void call_lanes(const ir::Native::Entry* entry, std::uint32_t arity, std::uint32_t width,
                std::uint64_t lanes, const double* arguments, double* results) {
  std::array<double, NativeFunction::kMostArguments> own{};
  for (; lanes != 0; lanes &= lanes - 1) {
    const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
    for (std::size_t i = 0; i < arity; ++i) own[i] = arguments[i * width + lane];
    results[lane] = entry->callback(entry->data, own.data());
  }
}

std::int64_t may_go_on() noexcept { return runtime::is_stopped() ? 0 : 1; }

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
