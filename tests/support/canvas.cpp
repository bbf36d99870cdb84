#include "canvas.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "driver.hpp"

namespace support {
namespace {

using gridjit::DType;
using gridjit::Shape;

constexpr unsigned char kGuard = 0xA5;
constexpr std::int64_t kMargin = 512;

std::int64_t size_of(DType dtype) { return static_cast<std::int64_t>(gridjit::dtype_size(dtype)); }

}  // namespace

void for_each_point(const Shape& shape, const std::function<void(const Point&)>& visit) {
  if (std::ranges::count(shape, 0) > 0) return;
  Point point(shape.size());
  for (bool has_next = true; has_next;) {
    visit(point);
    has_next = false;
    for (std::size_t i = shape.size(); i-- > 0 && !has_next;) {
      has_next = ++point[i] < shape[i];
      if (!has_next) point[i] = 0;
    }
  }
}

std::vector<double> tabulate(const Shape& shape, const Field& field) {
  std::vector<double> values;
  for_each_point(shape, [&](const Point& point) { values.push_back(field(point)); });
  return values;
}

Geometry dense_geometry(DType dtype, const Shape& shape, gridjit::Order order,
                        std::int64_t offset) {
  Geometry geometry{dtype, shape, shape, kMargin + offset * size_of(dtype), 0};
  std::int64_t stride = size_of(dtype);
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t dimension = order == gridjit::Order::F ? i : shape.size() - 1 - i;
    geometry.strides[dimension] = stride;
    stride *= shape[dimension];
  }
  geometry.canvas_bytes = static_cast<std::size_t>(geometry.offset + stride + kMargin);
  return geometry;
}

Geometry random_geometry(Random& random, DType dtype, const Shape& shape) {
  std::vector<std::size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (std::size_t i = random.one_in(3) ? 0 : order.size(); i > 1; --i) {
    std::swap(order[i - 1], order[static_cast<std::size_t>(random.whole(0, 99)) % i]);
  }
  Geometry geometry{dtype, shape, shape, kMargin + random.whole(0, 9) * size_of(dtype), 0};
  std::int64_t stride = size_of(dtype);
  for (const std::size_t dimension : order) {
    if (random.one_in(6)) stride *= 2;
    const bool is_reversed = random.one_in(5) && shape[dimension] > 0;
    geometry.strides[dimension] = is_reversed ? -stride : stride;
    if (is_reversed) geometry.offset += stride * (shape[dimension] - 1);
    stride *= std::max<std::int64_t>(shape[dimension], 1);
    if (random.one_in(3)) stride += random.whole(1, 5) * size_of(dtype);
  }
  geometry.canvas_bytes = static_cast<std::size_t>(stride + 3 * kMargin);
  return geometry;
}

Bytes paint(const Geometry& geometry, const Field& field) {
  Bytes bytes(geometry.canvas_bytes, kGuard);
  for_each_point(geometry.shape, [&](const Point& point) {
    const double value = field(point);
    if (std::isnan(value)) return;
    const std::int64_t at =
        std::inner_product(point.begin(), point.end(), geometry.strides.begin(), geometry.offset);
    gridjit::visit_dtype(geometry.dtype, [&]<class T>(T element) {
      if constexpr (gridjit::Complex<T>) {
        element = T(std::complex(value, 1 - value));
      } else {
        element = static_cast<T>(value);
      }
      std::memcpy(bytes.data() + at, &element, sizeof element);
    });
  });
  return bytes;
}

Canvas::Canvas(const Bytes& contents, gridjit::Device device)
    : memory_(gridjit::Array::empty({static_cast<std::int64_t>(contents.size())}, DType::UInt8,
                                    gridjit::Order::C, device)) {
  if (!device.is_cuda()) {
    std::memcpy(memory_.data(), contents.data(), contents.size());
    return;
  }
  const CurrentContext context(device.index());
  CALL_DRIVER(cuMemcpyHtoDAsync, reinterpret_cast<CUdeviceptr>(memory_.data()), contents.data(),
              contents.size(), nullptr);
  CALL_DRIVER(cuStreamSynchronize, nullptr);
}

Canvas::Canvas(const Geometry& geometry) : Canvas(Bytes(geometry.canvas_bytes, kGuard)) {}

gridjit::View Canvas::view(const Geometry& geometry) const {
  return {static_cast<std::byte*>(memory_.data()) + geometry.offset, geometry.dtype, geometry.shape,
          geometry.strides, memory_.device()};
}

Bytes Canvas::read() const { return memory_.to_vector<unsigned char>(); }

std::ptrdiff_t Canvas::first_difference(const Bytes& expected) const {
  const Bytes bytes = read();
  return bytes == expected ? -1 : std::ranges::mismatch(bytes, expected).in1 - bytes.begin();
}

gridjit::Array make_array(const Geometry& geometry, const Field& field) {
  const auto canvas = std::make_shared<Canvas>(paint(geometry, field));
  return gridjit::Array(canvas->view(geometry), canvas);
}

gridjit::Array make_array(const Shape& shape, const Field& field, DType dtype,
                          gridjit::Order order) {
  return make_array(dense_geometry(dtype, shape, order), field);
}

Field scrambled(std::int64_t seed) {
  return [seed](const Point& at) {
    auto bits = static_cast<std::uint64_t>(seed + 1);
    for (const std::int64_t i : at)
      bits = (bits * 0x9E3779B97F4A7C15 >> 7U) + static_cast<std::uint64_t>(i);
    return static_cast<double>((bits * 0x9E3779B97F4A7C15 >> 40U) % 23);
  };
}

}  // namespace support
