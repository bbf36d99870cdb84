// Cuts arrays into parts that fit in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <gridjit/array.hpp>

namespace gridjit::console {

/// A part of an array.
struct Box {
  Shape first;
  Shape extents;

  static Box whole(const Shape& shape) { return {Shape(shape.size()), shape}; }
  friend bool operator==(const Box&, const Box&) = default;
};

/// The places of dimensions, from the one that varies slowest to the one that varies fastest.
using Nesting = std::vector<std::size_t>;

Nesting nesting_of(Order order, std::size_t rank);

/// As a double, since a grid that is never stored may have more than 2^63.
double count_points(const Shape& shape);

/// How much of a result is computed at once: $GRIDJIT_SLAB_BYTES, or else 32 MiB.
std::int64_t slab_bytes();

/// Visits boxes of at most `most` elements, if it can, in the order of `nesting`. It never cuts a
/// dimension that `nesting` leaves out.
void for_each_slab(const Shape& shape, const Nesting& nesting, std::int64_t most,
                   const std::function<void(const Box&)>& visit);

/// It shares the array's memory.
Array cut(const Array& array, const Box& box);

/// A host array with its dimensions in the order of `nesting`, which may leave out those of one
/// element. It shares the array's memory.
Array transposed(const Array& array, const Nesting& nesting);

/// A host array, or if that is not dense in C order, a copy that is.
Array packed(const Array& array);

/// Of a dense host array.
std::span<const std::byte> bytes_of(const Array& array);

}  // namespace gridjit::console
