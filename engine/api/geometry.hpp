// Sizes and strides of arrays.
#pragma once

#include <cstdint>

#include <gridjit/view.hpp>

namespace gridjit::api {

/// Refuses a negative extent, and a shape whose bytes no address could count.
std::int64_t count_elements(const Shape& shape, DType dtype);

Strides dense_strides(const Shape& shape, DType dtype, Order order);

}  // namespace gridjit::api
