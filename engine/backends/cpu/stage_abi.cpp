#include "engine/backends/cpu/stage_abi.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <span>

#include "runtime/float_mode.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::cpu {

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
