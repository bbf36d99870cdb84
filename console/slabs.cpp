#include "slabs.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <numeric>

#include "failure.hpp"

namespace gridjit::console {

Nesting nesting_of(Order order, std::size_t rank) {
  Nesting nesting(rank);
  std::iota(nesting.begin(), nesting.end(), 0);
  if (order == Order::F) std::ranges::reverse(nesting);
  return nesting;
}

double count_points(const Shape& shape) {
  double count = 1;
  for (const std::int64_t extent : shape) count *= static_cast<double>(extent);
  return count;
}

std::int64_t slab_bytes() {
  const char* setting = std::getenv("GRIDJIT_SLAB_BYTES");
  const std::string_view text = setting != nullptr ? setting : "";
  if (text.empty()) return std::int64_t{32} << 20;
  std::int64_t bytes = 0;
  if (std::from_chars(text.begin(), text.end(), bytes).ptr != text.end() || bytes <= 0)
    refuse("GRIDJIT_SLAB_BYTES is {}, which is no positive whole number", in_quotes(text));
  return bytes;
}

void for_each_slab(const Shape& shape, const Nesting& nesting, std::int64_t most,
                   const std::function<void(const Box&)>& visit) {
  if (count_points(shape) == 0) return;
  Shape steps = shape;
  for (const std::size_t d : nesting) steps[d] = 1;
  for (std::size_t level = nesting.size(); level-- > 0;) {
    const std::size_t d = nesting[level];
    steps[d] = std::clamp<std::int64_t>(most / static_cast<std::int64_t>(count_points(steps)), 1,
                                        shape[d]);
    if (steps[d] < shape[d]) break;
  }
  Box box = Box::whole(shape);
  for (bool has_more = true; has_more;) {
    for (const std::size_t d : nesting)
      box.extents[d] = std::min(steps[d], shape[d] - box.first[d]);
    visit(box);
    has_more = false;
    for (std::size_t level = nesting.size(); !has_more && level-- > 0;) {
      const std::size_t d = nesting[level];
      has_more = box.first[d] + steps[d] < shape[d];
      box.first[d] = has_more ? box.first[d] + steps[d] : 0;
    }
  }
}

Array cut(const Array& array, const Box& box) {
  auto* first = static_cast<std::byte*>(array.data());
  if (count_points(box.extents) > 0) {
    for (std::size_t d = 0; d < box.first.size(); ++d)
      first += box.first[d] * array.byte_strides()[d];
  }
  return Array(View(first, array.dtype(), box.extents, array.byte_strides(), array.device()),
               std::make_shared<Array>(array));
}

Array transposed(const Array& array, const Nesting& nesting) {
  Shape shape;
  Strides strides;
  for (const std::size_t d : nesting) {
    shape.push_back(array.shape()[d]);
    strides.push_back(array.byte_strides()[d]);
  }
  return Array(View(array.data(), array.dtype(), shape, strides), std::make_shared<Array>(array));
}

Array packed(const Array& array) {
  const Shape& shape = array.shape();
  const Strides dense = View::dense(array.data(), array.dtype(), shape).byte_strides();
  bool is_dense = true;
  for (std::size_t d = 0; d < shape.size(); ++d)
    is_dense = is_dense && (shape[d] == 1 || array.byte_strides()[d] == dense[d]);
  if (is_dense) return array;
  return visit_dtype(array.dtype(), [&]<class T>(T) {
    // A vector of bool holds bits.
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    const Array stored(View(array.data(), dtype_of<Stored>(), shape, array.byte_strides()));
    const auto values = std::make_shared<std::vector<Stored>>(stored.to_vector<Stored>());
    return Array(View::dense(values->data(), array.dtype(), shape), values);
  });
}

std::span<const std::byte> bytes_of(const Array& array) {
  return {static_cast<const std::byte*>(array.data()),
          static_cast<std::size_t>(array.size()) * dtype_size(array.dtype())};
}

}  // namespace gridjit::console
