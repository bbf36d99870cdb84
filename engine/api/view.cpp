#include <cmath>

#include <gridjit/view.hpp>

#include "engine/api/geometry.hpp"
#include "engine/api/refuse.hpp"

namespace gridjit {

View::View(void* data, DType dtype, Shape shape, Strides byte_strides, Device device)
    : data_(data),
      dtype_(dtype),
      shape_(std::move(shape)),
      byte_strides_(std::move(byte_strides)),
      device_(device.resolved()),
      size_(api::count_elements(shape_, dtype)) {
  if (shape_.size() != byte_strides_.size()) {
    api::refuse("a view of shape {} needs {} strides, not {}", api::describe(shape_), shape_.size(),
                byte_strides_.size());
  }
  if (device.kind() == Device::Kind::Auto) api::refuse("a view's device is cpu or cuda, not auto");
  if (data == nullptr && size_ > 0)
    api::refuse("a view of shape {} has a null pointer", api::describe(shape_));
  double reach = 0;
  for (std::size_t i = 0; i < shape_.size() && size_ > 0; ++i) {
    reach += std::abs(static_cast<double>(byte_strides_[i])) * static_cast<double>(shape_[i] - 1);
  }
  if (reach >= 0x1p62)
    api::refuse("the strides {} reach past every address", api::describe(byte_strides_));
}

View View::dense(void* data, DType dtype, const Shape& shape, Order order, Device device) {
  return {data, dtype, shape, api::dense_strides(shape, dtype, order), device};
}

Strides View::scaled(Strides strides, std::size_t element_size) {
  for (std::int64_t& stride : strides) {
    if (__builtin_mul_overflow(stride, element_size, &stride))
      api::refuse("a stride reaches past every address");
  }
  return strides;
}

void View::require_size(std::size_t size) const {
  if (size == static_cast<std::size_t>(size_)) return;
  api::refuse("the shape {} has {} elements, but the vector has {}", api::describe(shape_), size_,
              size);
}

}  // namespace gridjit
