// Where the values of one parameter, or of one result, lie for a batch of points.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include <gridjit/export.hpp>

namespace gridjit {

namespace detail {
[[noreturn]] GRIDJIT_API void refuse_component(unsigned index);
}

/// `T` is const double for arguments, and double for results. Like a span, it owns nothing.
template <class T>
class Column {
 public:
  static constexpr std::size_t kUnknownSize = SIZE_MAX;

  /// A vector, an array or a span, with an element for each point.
  template <class Values>
    requires std::is_convertible_v<Values, std::span<T>>
  Column(Values&& values) {
    const std::span<T> all = std::forward<Values>(values);
    *this = Column(all.data(), sizeof(double), all.size());
  }
  /// A variable whose value all the points share.
  Column(T& shared)
    requires std::is_const_v<T>
      : data_(&shared) {}
  Column(const double&& temporary) = delete;

  template <class Other>
    requires(std::is_const_v<T> && std::is_same_v<Other, double>)
  Column(const Column<Other>& other) : Column(other.data(), other.byte_stride(), other.size()) {}

  /// `first` is the value of point 0, and the stride may be negative or 0.
  explicit Column(T* first, std::ptrdiff_t byte_stride, std::size_t size)
      : data_(first), byte_stride_(byte_stride), size_(size) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::ptrdiff_t byte_stride() const { return byte_stride_; }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  // Generated code reads these. The first two are those of a gridjit_column.
  T* data_ = nullptr;
  std::ptrdiff_t byte_stride_ = 0;
  std::size_t size_ = kUnknownSize;
};

/// Its length is unknown, and so is not checked.
template <class T>
Column<T> strided(T* first, std::ptrdiff_t byte_stride) {
  return Column<T>(first, byte_stride, Column<T>::kUnknownSize);
}

/// One double of each structure: `member(cells, &Cell::density)`.
template <class Structures, class Pointer>
  requires std::is_member_object_pointer_v<Pointer>
auto member(Structures&& structures, Pointer which) {
  const std::span all(structures);
  using T = std::remove_reference_t<decltype(all[0].*which)>;
  return Column<T>(all.empty() ? nullptr : &(all[0].*which), sizeof(all[0]), all.size());
}

/// `p[index]` of each `p`, which holds its components as a std::array does.
template <class Structures>
inline auto component(Structures&& structures, unsigned index) {
  const std::span all(structures);
  using T = std::remove_reference_t<decltype(all[0][index])>;
  if (all.empty()) return Column<T>(nullptr, 0, 0);
  const auto address = [](auto& object) {
    return reinterpret_cast<std::uintptr_t>(std::addressof(object));
  };
  if (index >= sizeof(all[0]) / sizeof(double) ||
      address(all[0][index]) - address(all[0]) >= sizeof(all[0]))
    detail::refuse_component(index);
  return Column<T>(&all[0][index], sizeof(all[0]), all.size());
}

/// A list in braces, or a vector, an array or a span of columns.
template <class T>
class Columns : public std::span<const Column<T>> {
 public:
  using std::span<const Column<T>>::span;
  Columns(std::initializer_list<Column<T>> columns)
      : std::span<const Column<T>>(columns.begin(), columns.size()) {}
};

}  // namespace gridjit
