#include "engine/cpu/stage_abi.hpp"

#include <array>
#include <bit>

namespace gridjit::cpu {

void compute_lanes(std::uint32_t row, std::uint32_t is_single, std::uint64_t lanes, const void* x,
                   const void* y, void* results) {
  const auto compute = [&]<class Real>(Real* out) {
    const auto reference = ir::function_table()[row].reference;
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = std::countr_zero(lanes);
      out[lane] = static_cast<Real>(
          reference(static_cast<const Real*>(x)[lane], static_cast<const Real*>(y)[lane]));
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

}  // namespace gridjit::cpu
