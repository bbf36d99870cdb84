// How gridjit and the code that it generates for the CPU call each other.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gridjit::cpu {

struct Operand {
  const std::byte* data = nullptr;
  /// For an input that needs a whole run, the bytes ahead to prefetch. For others, a mask: all ones
  /// if there is a value per point of the run, 0 if one value serves them all.
  std::int64_t hint = 0;
};

/// Computes blocks of a run from point `begin` until one reaches `end`. The outputs point at
/// `begin`. Inputs are read to the end of the last block, but nothing past `end` is gathered.
/// With `streams`, they are aligned to a cache line and are written past the cache.
using StageFunction = void(const Operand* inputs, std::byte* const* outputs, std::int64_t begin,
                           std::int64_t end, std::int64_t streams);

/// Computes a row of the function table by its reference, for each lane that is set in `lanes`.
void compute_lanes(std::uint32_t row, std::uint32_t is_single, std::uint64_t lanes, const void* x,
                   const void* y, void* results);
inline constexpr const char* kComputeLanes = "gridjit_compute_lanes";

}  // namespace gridjit::cpu
