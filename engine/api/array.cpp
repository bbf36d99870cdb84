#include <cstring>

#include <gridjit/array.hpp>

#include "engine/api/geometry.hpp"
#include "engine/api/refuse.hpp"
#include "engine/cpu/copy.hpp"
#include "runtime/cuda_device.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit {
namespace {

/// `view` is on the host.
void copy_in_c_order(const View& view, void* destination) {
  const Strides dense = api::dense_strides(view.shape(), view.dtype(), Order::C);
  std::vector<cpu::CopyLoop> loops;
  for (std::size_t i = dense.size(); i-- > 0;)
    loops.push_back({view.shape()[i], view.byte_strides()[i], dense[i]});
  cpu::copy_box(static_cast<const std::byte*>(view.data()), static_cast<std::byte*>(destination),
                dtype_size(view.dtype()), loops);
}

}  // namespace

Array Array::empty(const Shape& shape, DType dtype, Order order, Device device) {
  if (device.kind() == Device::Kind::Auto)
    api::refuse("an array's device is cpu or cuda, not auto");
  const std::size_t bytes =
      static_cast<std::size_t>(api::count_elements(shape, dtype)) * dtype_size(dtype);
  const std::shared_ptr<void> memory =
      device.is_cuda() ? runtime::CudaDevice::get(device.index()).allocate(bytes)
                       : runtime::allocate_host(bytes);
  return Array(View::dense(memory.get(), dtype, shape, order, device), memory);
}

Array Array::to_host() const {
  if (!device().is_cuda()) return *this;
  if (size() == 0) return Array(View(nullptr, dtype(), shape(), byte_strides()));
  const api::ByteRange range = api::byte_range(view_);
  const auto bytes = static_cast<std::size_t>(range.end - range.begin);
  const std::shared_ptr<void> memory = runtime::allocate_host(bytes);
  runtime::CudaDevice::get(device().index()).download(memory.get(), range.begin, bytes);
  std::byte* first =
      static_cast<std::byte*>(memory.get()) + (static_cast<std::byte*>(data()) - range.begin);
  return Array(View(first, dtype(), shape(), byte_strides()), memory);
}

void Array::copy_elements(void* destination, DType dtype) const {
  if (dtype != this->dtype() && dtype != DType::Float64) {
    api::refuse("the array holds {0}, so it reads as {0} or float64, not as {1}",
                dtype_name(this->dtype()), dtype_name(dtype));
  }
  if (size() == 0) return;
  copy_in_c_order(to_host().view(), destination);
  if (dtype == this->dtype()) return;
  // From the back, so that widening in place overwrites only what it has read.
  visit_dtype(this->dtype(), [&](auto element) {
    for (auto i = static_cast<std::size_t>(size()); i-- > 0;) {
      std::memcpy(&element, static_cast<std::byte*>(destination) + i * sizeof element,
                  sizeof element);
      static_cast<double*>(destination)[i] = static_cast<double>(element);
    }
  });
}

void Array::require_one_element() const {
  if (size() != 1)
    api::refuse("item needs one element, but the array has the shape {}", api::describe(shape()));
}

}  // namespace gridjit
