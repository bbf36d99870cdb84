// The bytes that an array, or a loop over one, touches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <gridjit/view.hpp>

#include "engine/step/work.hpp"

namespace gridjit::run {

using step::moved;
using step::wrapping_product;

struct Footprint {
  const std::byte* first;
  std::size_t element;
  Shape extents;
  Strides strides;

  static Footprint of(const View& view);

  void move(std::int64_t steps, std::int64_t stride) { first = moved(first, steps, stride); }

  [[nodiscard]] bool is_empty() const;
  /// From the lowest byte to just past the highest, if it is not empty.
  [[nodiscard]] const std::byte* begin() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::span<const std::byte> bytes() const { return {begin(), size()}; }
  /// `alignment` is a power of two.
  [[nodiscard]] bool is_aligned_to(std::size_t alignment) const;
};

/// False only if they share no byte. It tells apart interleaved fields and blocks of one array.
bool may_overlap(const Footprint& a, const Footprint& b);
/// The same if neither is empty, and the lowest byte of `b` lies so far `apart` from that of `a`.
bool may_overlap(const Footprint& a, const Footprint& b, std::int64_t apart);
/// False only if every element has bytes of its own.
bool may_overlap_itself(const Footprint& array);
/// Whether both, over the same loops, are at the same element at every point.
bool coincide(const Footprint& a, const Footprint& b);

}  // namespace gridjit::run
