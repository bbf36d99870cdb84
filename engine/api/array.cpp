#include "engine/api/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <gridjit/detail/array_access.hpp>
#include <gridjit/operands.hpp>
#include <gridjit/view.hpp>

#include "engine/api/refuse.hpp"
#include "engine/backends/cpu/copy.hpp"
#include "engine/run/footprint.hpp"
#include "runtime/float_mode.hpp"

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

Array api::allocate_array(const Shape& shape, DType dtype, Order order, Device device,
                          const backends::DeviceMemory& memory, std::optional<void*> stream) {
  auto [owner, block] = memory.allocate(
      static_cast<std::size_t>(count_elements(shape, dtype)) * dtype_size(dtype), stream);
  View view = View::dense(owner.get(), dtype, shape, order, device);
  return detail::ArrayAccess::make(std::move(view), std::move(owner), block);
}

Array Array::empty(const Shape& shape, DType dtype, Order order, Device device) {
  if (device == Device()) api::refuse("an array's device is cpu or cuda, not auto");
  api::count_elements(shape, dtype);  // A bad shape is refused before a missing device.
  return api::allocate_array(shape, dtype, order, device,
                             backends::backend_of(device).memory(device), std::nullopt);
}

void Array::lend() const { block_->lend(); }

Array Array::to(Device device) const {
  using Direction = backends::DeviceMemory::Direction;
  device = device.resolved();
  if (device == this->device()) return *this;
  const bool is_on_host = this->device() == Device::cpu();
  if (!is_on_host && device != Device::cpu()) return to_host().to(device);
  const run::Footprint from = run::Footprint::of(view_);
  const std::size_t bytes = size() == 0 ? 0 : from.size();
  Array copy = empty({static_cast<std::int64_t>(bytes)}, DType::UInt8, Order::C, device);
  auto* const memory = static_cast<std::byte*>(copy.view_.data());
  const Device far = is_on_host ? device : this->device();
  const backends::DeviceMemory& far_memory = backends::backend_of(far).memory(far);
  if (bytes > 0 && is_on_host) {
    far_memory.copy(memory, from.bytes(), Direction::FromHost, {});
    if (copy.block_ != nullptr) copy.block_->note_use(nullptr);
    far_memory.synchronize(nullptr);
  } else if (bytes > 0) {
    block_ != nullptr ? block_->wait() : far_memory.synchronize(std::nullopt);
    far_memory.copy(memory, from.bytes(), Direction::ToHost, {});
  }
  copy.view_ = View(memory + (bytes == 0 ? 0 : from.first - from.begin()), dtype(), shape(),
                    byte_strides(), device);
  return copy;
}

void Array::copy_elements(void* destination, DType dtype) const {
  const bool widens =
      dtype == DType::Complex128 || (dtype == DType::Float64 && !is_complex(this->dtype()));
  if (dtype != this->dtype() && !widens) {
    api::refuse(
        "the array holds {}, which does not read as {}; ask for its own type, for complex128, or "
        "if it is real for float64",
        dtype_name(this->dtype()), dtype_name(dtype));
  }
  if (size() == 0) return;
  copy_in_c_order(to_host().view(), destination);
  if (this->dtype() == DType::Bool) {
    // Kernels take any byte but 0 as true, and a bool may hold only 1.
    for (unsigned char& byte :
         std::span(static_cast<unsigned char*>(destination), static_cast<std::size_t>(size())))
      byte = byte != 0 ? 1 : 0;
  }
  if (dtype == this->dtype()) return;
  const runtime::DefaultFloatMode mode;
  // From the back, so that widening in place overwrites only what it has read.
  visit_dtype(this->dtype(), [&]<class T>(T element) {
    for (auto i = static_cast<std::size_t>(size()); i-- > 0;) {
      std::memcpy(&element, static_cast<std::byte*>(destination) + i * sizeof element,
                  sizeof element);
      const std::complex<double> wide(
          static_cast<std::conditional_t<Complex<T>, T, double>>(element));
      std::memcpy(static_cast<std::byte*>(destination) + i * dtype_size(dtype), &wide,
                  dtype_size(dtype));
    }
  });
}

const Array& Results::operator[](std::string_view name) const {
  const auto found = std::ranges::find(all_, name, &Result::name);
  if (found == all_.end()) api::refuse("there is no result named {}", api::in_quotes(name));
  return found->array;
}

void Array::require_one_element() const {
  if (size() != 1)
    api::refuse("item needs one element, but the array has the shape {}", api::describe(shape()));
}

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
