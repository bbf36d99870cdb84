// An array that owns its memory, such as a result on the device that computed it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <gridjit/device.hpp>
#include <gridjit/dtype.hpp>
#include <gridjit/export.hpp>
#include <gridjit/view.hpp>

namespace gridjit {

namespace detail {
struct ArrayAccess;
}
namespace runtime {
class TrackedBlock;
}

/// Copies of an Array share its memory, which is freed with the last of them. On a GPU, once `view`
/// or `data` has handed its address out, reading it or reusing its memory waits for all the GPU's
/// queued work.
class GRIDJIT_API Array {
 public:
  /// Allocates a dense array and leaves its elements unset.
  static Array empty(const Shape& shape, DType dtype = DType::Float64, Order order = Order::C,
                     Device device = Device::cpu());

  /// Refers to the memory of `view`, and keeps `owner` alive for as long.
  explicit Array(View view, std::shared_ptr<void> owner = nullptr)
      : view_(std::move(view)), owner_(std::move(owner)) {}

  [[nodiscard]] const View& view() const {
    if (block_ != nullptr) lend();
    return view_;
  }
  /// A device pointer if the array is on a GPU.
  [[nodiscard]] void* data() const { return view().data(); }
  [[nodiscard]] DType dtype() const { return view_.dtype(); }
  [[nodiscard]] const Shape& shape() const { return view_.shape(); }
  [[nodiscard]] const Strides& byte_strides() const { return view_.byte_strides(); }
  [[nodiscard]] Device device() const { return view_.device(); }
  [[nodiscard]] std::int64_t size() const { return view_.size(); }

  /// This array if it is on `device`. Otherwise a copy with the same strides, made once the work
  /// queued on it has finished.
  [[nodiscard]] Array to(Device device) const;
  [[nodiscard]] Array to_host() const { return to(Device::cpu()); }

  /// The elements in C order, whatever the array's own. `T` is the array's type, or
  /// std::complex<double>, or for a real array double.
  template <Element T>
  [[nodiscard]] std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {
      std::vector<std::uint8_t> bytes(static_cast<std::size_t>(size()));
      copy_elements(bytes.data(), DType::Bool);
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values(static_cast<std::size_t>(size()));
      copy_elements(values.data(), dtype_of<T>());
      return values;
    }
  }

  /// The value of an array that has one element.
  template <Element T = double>
  [[nodiscard]] T item() const {
    require_one_element();
    return to_vector<T>().front();
  }

 private:
  friend class Outputs;
  friend struct detail::ArrayAccess;

  void lend() const;
  void copy_elements(void* destination, DType dtype) const;
  void require_one_element() const;

  View view_;
  std::shared_ptr<void> owner_;
  runtime::TrackedBlock* block_ = nullptr;
};

}  // namespace gridjit
