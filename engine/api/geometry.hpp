// Sizes, strides and address ranges of arrays.
#pragma once

#include <cstddef>
#include <cstdint>

#include <gridjit/view.hpp>

namespace gridjit::api {

/// Refuses a negative extent, and a shape whose bytes no address could count.
std::int64_t count_elements(const Shape& shape, DType dtype);

Strides dense_strides(const Shape& shape, DType dtype, Order order);

/// From the lowest byte of an array that has elements to just past its highest.
struct ByteRange {
  std::byte* begin;
  std::byte* end;
};

ByteRange byte_range(const View& view);

/// False only if every element has bytes of its own.
bool may_overlap_itself(const View& view);

}  // namespace gridjit::api
