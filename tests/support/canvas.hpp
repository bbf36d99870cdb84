// Arrays with any strides on the back end's device, with guard bytes round every element.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "backend.hpp"

namespace support {

using Point = std::vector<std::int64_t>;
using Bytes = std::vector<unsigned char>;
using Field = std::function<double(const Point&)>;

/// In C order.
void for_each_point(const gridjit::Shape& shape, const std::function<void(const Point&)>& visit);
std::vector<double> tabulate(const gridjit::Shape& shape, const Field& field);

/// Its numbers do not depend on the standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : bits_(seed) {}

  /// From `low` to `high`, both included.
  std::int64_t whole(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits_() % static_cast<std::uint64_t>(high - low + 1));
  }
  double real(double low, double high) {
    return low + (high - low) * (static_cast<double>(bits_() >> 11U) * 0x1p-53);
  }
  bool one_in(std::int64_t count) { return whole(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[whole(0, static_cast<std::int64_t>(choices.size()) - 1)];
  }

 private:
  std::mt19937_64 bits_;
};

/// Where an array lies in a canvas, in bytes.
struct Geometry {
  gridjit::DType dtype;
  gridjit::Shape shape;
  gridjit::Strides strides;
  std::int64_t offset;
  std::size_t canvas_bytes;
};

/// `offset` counts elements.
Geometry dense_geometry(gridjit::DType dtype, const gridjit::Shape& shape,
                        gridjit::Order order = gridjit::Order::C, std::int64_t offset = 0);
/// With dimensions that may be permuted, padded, stepped and reversed.
Geometry random_geometry(Random& random, gridjit::DType dtype, const gridjit::Shape& shape);

/// The bytes of a canvas that holds `field`. A point where it is NaN keeps its guard bytes.
/// The imaginary part of a complex element is 1 minus its value.
Bytes paint(const Geometry& geometry, const Field& field);

class Canvas {
 public:
  explicit Canvas(const Bytes& contents, gridjit::Device device = backend().device);
  /// All guard bytes.
  explicit Canvas(const Geometry& geometry);

  [[nodiscard]] gridjit::View view(const Geometry& geometry) const;
  [[nodiscard]] Bytes read() const;
  /// The first byte that differs, or -1.
  [[nodiscard]] std::ptrdiff_t first_difference(const Bytes& expected) const;

 private:
  gridjit::Array memory_;
};

/// An array on the back end's device that holds `field`, among guard bytes.
gridjit::Array make_array(const Geometry& geometry, const Field& field);
gridjit::Array make_array(const gridjit::Shape& shape, const Field& field,
                          gridjit::DType dtype = gridjit::DType::Float64,
                          gridjit::Order order = gridjit::Order::C);

/// A copy on the back end's device.
template <class T>
gridjit::Array on_device(const std::vector<T>& values) {
  const auto owner = std::make_shared<std::vector<T>>(values);
  return gridjit::Array(*owner, owner).to(backend().device);
}

/// Small whole numbers that depend on `seed` and on every index.
Field scrambled(std::int64_t seed);

}  // namespace support
