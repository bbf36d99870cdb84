// How gridjit and the code that it generates for a batch of points call each other.
//
// A vector computes both sides of a choice, so it may raise floating-point exceptions that none of
// its points would. Such code runs with them held back. Where it has raised one and a point's
// result is infinite or NaN, that point is computed again by itself, in the host's own mode. So
// `x > 0 ? log(x) : inf` raises nothing at 0, and `log(x)` traps there as a single call does.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gridjit::cpu {

/// A gridjit_column, and the start of a gridjit::Column, whose length follows.
struct ColumnHead {
  std::uintptr_t address;
  std::int64_t byte_stride;
};

struct ByteRange {
  std::uintptr_t begin;
  std::uintptr_t end;
};

/// Computes the points from `first` to before `end`, one by one. The columns are `pitch` bytes
/// apart. It returns true, so that the entry can end by jumping to it.
using SinglesFunction = bool(const void* arguments, const void* results, std::size_t pitch,
                             std::size_t end, std::size_t first);

struct BatchShield;

/// Computes the points before `end`, a block at a time.
using BlocksFunction = void(const void* arguments, const void* results, std::size_t pitch,
                            std::size_t end, BatchShield* shield);

/// Calls `blocks` with invalid, overflow and division by zero held back.
void call_blocks(const void* arguments, const void* results, std::size_t pitch, std::size_t end,
                 BlocksFunction* blocks, SinglesFunction* singles);
inline constexpr const char* kCallBlocks = "gridjit_call_blocks";

/// For the `lanes` of a block whose results are not finite, before those are stored.
void raise_for_lanes(BatchShield* shield, std::size_t first, std::uint64_t lanes);
inline constexpr const char* kRaiseForLanes = "gridjit_raise_for_lanes";

}  // namespace gridjit::cpu
