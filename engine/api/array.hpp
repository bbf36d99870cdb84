// Allocates the results of calls.
#pragma once

#include <optional>

#include <gridjit/array.hpp>

#include "engine/backends/backend.hpp"

namespace gridjit::api {

/// As Array::empty. Given a `stream`, only work on that stream may use it at once.
Array allocate_array(const Shape& shape, DType dtype, Order order, Device device,
                     const backends::DeviceMemory& memory, std::optional<void*> stream);

}  // namespace gridjit::api
