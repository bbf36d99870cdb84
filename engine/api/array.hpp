// Allocates the results of calls.
#pragma once

#include <optional>

#include <gridjit/array.hpp>

namespace gridjit::api {

/// As Array::empty. On a GPU, given a `stream`, only work on that stream may use it at once.
Array allocate_array(const Shape& shape, DType dtype, Order order, Device device,
                     std::optional<void*> stream);

}  // namespace gridjit::api
