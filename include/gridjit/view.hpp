// A description of memory that somebody else owns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <gridjit/device.hpp>
#include <gridjit/dtype.hpp>
#include <gridjit/export.hpp>

namespace gridjit {

using Shape = std::vector<std::int64_t>;
using Strides = std::vector<std::int64_t>;

/// C: the last index varies fastest. F: the first does.
enum class Order : std::uint8_t { C, F };

class GRIDJIT_API View {
 public:
  /// A dense array at `data`.
  template <Element T>
  View(T* data, const Shape& shape, Order order = Order::C, Device device = Device::cpu())
      : View(dense(data, dtype_of<T>(), shape, order, device)) {}

  /// Strides count elements and may be negative. `data` is the element at index 0, 0, ...
  template <Element T>
  View(T* data, Shape shape, Strides strides, Device device = Device::cpu())
      : View(data, dtype_of<T>(), std::move(shape), scaled(std::move(strides), sizeof(T)), device) {
  }

  /// A vector that has exactly as many elements as `shape`.
  template <Element T>
  View(std::vector<T>& values, const Shape& shape, Order order = Order::C)
      : View(values.data(), shape, order) {
    require_size(values.size());
  }

  /// A vector as an array of one dimension.
  template <Element T>
  View(std::vector<T>& values) : View(values, {static_cast<std::int64_t>(values.size())}) {}

  /// For a type known only at run time. These strides count bytes, as NumPy's do.
  View(void* data, DType dtype, Shape shape, Strides byte_strides, Device device = Device::cpu());

  static View dense(void* data, DType dtype, const Shape& shape, Order order = Order::C,
                    Device device = Device::cpu());

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Strides& byte_strides() const { return byte_strides_; }
  [[nodiscard]] Device device() const { return device_; }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  static Strides scaled(Strides strides, std::size_t element_size);
  void require_size(std::size_t size) const;

  void* data_;
  DType dtype_;
  Shape shape_;
  Strides byte_strides_;
  Device device_;
  std::int64_t size_;
};

}  // namespace gridjit
