// How gridjit and the code that it generates for the CPU call each other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <gridjit/function.hpp>

#include "engine/ir/native.hpp"

namespace gridjit::cpu {

struct Operand {
  std::byte* data = nullptr;  ///< At the first point of the first row.
  std::int64_t row_stride = 0;
  /// For an input that needs a whole run, the bytes ahead to prefetch. For others, a mask: all ones
  /// if there is a value per point of the run, 0 if one value serves them all.
  std::int64_t hint = 0;
};

enum class Writing : std::uint8_t {
  Blocks,  ///< Into tables, which have room for the whole last block.
  Exact,
  /// Exact, and past the cache. Blocks then start at cache lines of the output, so the first of a
  /// row may begin before it. The outputs must lie alike within their lines.
  Streaming,
  Sums,  ///< Each output gets one value, the fold over all rows.
};

/// Computes `rows` runs of `length` points, a block at a time. Inputs are read for whole blocks,
/// but nothing past a run's end is gathered.
using StageFunction = void(const Operand* inputs, const Operand* outputs, std::int64_t length,
                           std::int64_t rows, Writing writing);

/// Calls a native function for each lane that is set in `lanes`. `arguments` has a block of `width`
/// values for each.
void call_lanes(const ir::Native::Entry* entry, std::uint32_t arity, std::uint32_t width,
                std::uint64_t lanes, const double* arguments, double* results);
inline constexpr const char* kCallLanes = "gridjit_call_lanes";

/// 1, or 0 if the call has been stopped. A loop then ends early, and the end of its tile throws.
std::int64_t may_go_on() noexcept;
inline constexpr const char* kMayGoOn = "gridjit_may_go_on";

/// Of one of the host's addresses that a module is linked to.
inline std::string host_symbol(std::size_t number) {
  return "gridjit_host_" + std::to_string(number);
}

/// Hides from the host the exceptions that a function of one point raises on its way to a result.
/// It calls `body` with invalid, overflow and division by zero held back, and then raises those
/// that its results bear out: invalid for a NaN, and the others for that or an infinity. So the
/// overflow of x*x in `diff(atan(x), x)` at 1e200 goes unseen, and `diff(log(x), x)` still traps at
/// 0.
void call_shielded(Function::ArrayPointer body, const double* arguments, double* results,
                   std::size_t count);
inline constexpr const char* kCallShielded = "gridjit_call_shielded";

}  // namespace gridjit::cpu
