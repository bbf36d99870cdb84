// A description of memory that somebody else owns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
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

/// A std::vector of elements, const or not.
template <class T>
concept ElementVector = Element<typename T::value_type> &&
                        std::is_same_v<std::remove_const_t<T>, std::vector<typename T::value_type>>;

/// A view of const elements can be an input, but not `out`.
class GRIDJIT_API View {
 public:
  /// A dense array at `data`.
  template <class T>
    requires Element<std::remove_const_t<T>>
  View(T* data, const Shape& shape, Order order = Order::C, Device device = Device::cpu())
      : View(dense(const_cast<std::remove_const_t<T>*>(data), dtype_of<std::remove_const_t<T>>(),
                   shape, order, device)) {
    is_read_only_ = std::is_const_v<T>;
  }

  /// Strides count elements and may be negative. `data` is the element at index 0, 0, ...
  template <class T>
    requires Element<std::remove_const_t<T>>
  View(T* data, Shape shape, Strides strides, Device device = Device::cpu())
      : View(const_cast<std::remove_const_t<T>*>(data), dtype_of<std::remove_const_t<T>>(),
             std::move(shape), scaled(std::move(strides), sizeof(T)), device) {
    is_read_only_ = std::is_const_v<T>;
  }

  /// A vector that has exactly as many elements as `shape`.
  template <ElementVector Vector>
  View(Vector& values, const Shape& shape, Order order = Order::C)
      : View(values.data(), shape, order) {
    require_size(values.size());
  }

  /// A vector as an array of one dimension.
  template <ElementVector Vector>
  View(Vector& values) : View(values, {static_cast<std::int64_t>(values.size())}) {}

  /// For a type known only at run time. These strides count bytes, as NumPy's do.
  View(void* data, DType dtype, Shape shape, Strides byte_strides, Device device = Device::cpu());

  static View dense(void* data, DType dtype, const Shape& shape, Order order = Order::C,
                    Device device = Device::cpu());

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Strides& byte_strides() const { return byte_strides_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] bool is_read_only() const { return is_read_only_; }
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
  bool is_read_only_ = false;
};

}  // namespace gridjit
