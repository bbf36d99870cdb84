// The sizes and strides of dense arrays, and their allocation.
#pragma once

#include <cstdint>
#include <optional>

#include <gridjit/array.hpp>
#include <gridjit/view.hpp>

#include "engine/backends/backend.hpp"

namespace gridjit::api {

/// Refuses a negative extent, and a shape whose bytes no address could count.
std::int64_t count_elements(const Shape& shape, DType dtype);

Strides dense_strides(const Shape& shape, DType dtype, Order order);

/// As Array::empty. Given a `stream`, only work on that stream may use it at once.
Array allocate_array(const Shape& shape, DType dtype, Order order, Device device,
                     const backends::DeviceMemory& memory, std::optional<void*> stream);

}  // namespace gridjit::api
