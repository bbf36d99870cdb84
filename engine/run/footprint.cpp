#include "engine/run/footprint.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace gridjit::run {
namespace {

/// Modulo `period`, its bytes lie within so many of its lowest. Two arrays whose arcs are apart
/// share no byte, as the fields of an array of structures show modulo its stride.
std::int64_t arc_of(const Footprint& array, std::int64_t period) {
  auto arc = static_cast<std::int64_t>(array.element);
  for (std::size_t i = 0; i < array.extents.size(); ++i)
    arc += std::abs(array.strides[i]) % period * (array.extents[i] - 1);
  return arc;
}

}  // namespace

Footprint Footprint::of(const View& view) {
  return {static_cast<const std::byte*>(view.data()), dtype_size(view.dtype()), view.shape(),
          view.byte_strides()};
}

bool Footprint::is_empty() const { return std::ranges::count(extents, 0) > 0; }

const std::byte* Footprint::begin() const {
  const std::byte* lowest = first;
  for (std::size_t i = 0; i < extents.size(); ++i)
    lowest += std::min<std::int64_t>(strides[i], 0) * (extents[i] - 1);
  return lowest;
}

std::size_t Footprint::size() const {
  std::size_t bytes = element;
  for (std::size_t i = 0; i < extents.size(); ++i)
    bytes += static_cast<std::size_t>(std::abs(strides[i] * (extents[i] - 1)));
  return bytes;
}

bool Footprint::is_aligned_to(std::size_t alignment) const {
  auto low_bits = reinterpret_cast<std::uintptr_t>(first);
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (extents[i] > 1) low_bits |= static_cast<std::uintptr_t>(strides[i]);
  }
  return (low_bits & (alignment - 1)) == 0 || is_empty();
}

bool may_overlap(const Footprint& a, const Footprint& b) {
  return !a.is_empty() && !b.is_empty() &&
         may_overlap(a, b,
                     reinterpret_cast<std::intptr_t>(b.begin()) -
                         reinterpret_cast<std::intptr_t>(a.begin()));
}

bool may_overlap(const Footprint& a, const Footprint& b, std::int64_t apart) {
  if (std::cmp_greater_equal(apart, a.size()) || std::cmp_greater_equal(-apart, b.size()))
    return false;
  const auto separates = [&](std::int64_t stride) {
    const std::int64_t period = std::abs(stride);
    if (period == 0) return false;
    const std::int64_t start = (apart % period + period) % period;
    return arc_of(a, period) <= start && start + arc_of(b, period) <= period;
  };
  // A row lacks the stride that tells it from a column.
  return std::ranges::none_of(a.strides, separates) && std::ranges::none_of(b.strides, separates);
}

bool may_overlap_itself(const Footprint& array) {
  std::vector<std::pair<std::int64_t, std::int64_t>> dimensions;
  dimensions.reserve(array.extents.size());
  for (std::size_t i = 0; i < array.extents.size(); ++i) {
    if (array.extents[i] > 1) dimensions.emplace_back(std::abs(array.strides[i]), array.extents[i]);
  }
  std::ranges::sort(dimensions);
  auto covered = static_cast<std::int64_t>(array.element);
  for (const auto& [stride, extent] : dimensions) {
    if (stride < covered) return !array.is_empty();
    covered += stride * (extent - 1);
  }
  return false;
}

bool coincide(const Footprint& a, const Footprint& b) {
  for (std::size_t i = 0; i < a.extents.size(); ++i) {
    if (a.extents[i] > 1 && a.strides[i] != b.strides[i]) return false;
  }
  return a.first == b.first && a.element == b.element;
}

}  // namespace gridjit::run
