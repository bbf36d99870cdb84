#include "engine/api/geometry.hpp"

#include <algorithm>

#include "engine/api/refuse.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::api {

std::int64_t count_elements(const Shape& shape, DType dtype) {
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
    refuse("the shape {} has a negative extent", describe(shape));
  }
  if (std::ranges::count(shape, 0) > 0) return 0;
  auto bytes = static_cast<double>(dtype_size(dtype));
  for (const std::int64_t extent : shape) bytes *= static_cast<double>(extent);
  if (bytes >= 0x1p62) {
    throw Error(ErrorKind::Memory,
                fmt::format("an array of shape {} needs {}, more memory than can be addressed; use "
                            "fewer points or a region",
                            describe(shape), runtime::readable_size(bytes)));
  }
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

Strides dense_strides(const Shape& shape, DType dtype, Order order) {
  const bool is_empty = count_elements(shape, dtype) == 0;
  Strides strides(shape.size());
  auto stride = static_cast<std::int64_t>(dtype_size(dtype));
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t dimension = order == Order::F ? i : shape.size() - 1 - i;
    strides[dimension] = stride;
    if (!is_empty) stride *= shape[dimension];
  }
  return strides;
}

}  // namespace gridjit::api
