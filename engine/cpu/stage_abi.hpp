// How gridjit and the code that it generates for the CPU call each other.
#pragma once

#include <cstddef>
#include <cstdint>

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
  Sums,  ///< Each output gets one value, the sum over all rows.
};

/// Computes `rows` runs of `length` points, a block at a time. Inputs are read for whole blocks,
/// but nothing past a run's end is gathered.
using StageFunction = void(const Operand* inputs, const Operand* outputs, std::int64_t length,
                           std::int64_t rows, Writing writing);

/// Computes a row of the function table by its reference, for each lane that is set in `lanes`.
void compute_lanes(std::uint32_t row, std::uint32_t is_single, std::uint64_t lanes, const void* x,
                   const void* y, void* results);
inline constexpr const char* kComputeLanes = "gridjit_compute_lanes";

}  // namespace gridjit::cpu
