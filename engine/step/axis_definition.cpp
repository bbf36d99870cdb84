#include "engine/step/axis_definition.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace gridjit {
namespace {

/// Points are even if each lies near the line through the first and the last: within a few ulps of
/// the larger end, which are those of float32 if that holds them all, plus a billionth of a step
/// for errors that have added up. So 0.1f, 0.2f, 0.3f are even, and 0.1, 0.2, 0.30000001 are not.
/// No point may be off by more than 1/16 of a step, or 1e7, 1e7 + 1, 1e7 + 3 would pass for
/// rounded.
std::optional<double> even_step(std::span<const double> points) {
  if (points.size() < 2) return std::nullopt;
  const double step = (points.back() - points.front()) / static_cast<double>(points.size() - 1);
  if (!std::isfinite(step)) return std::nullopt;
  const bool are_single = std::ranges::all_of(points, [](double x) {
    return std::abs(x) <= std::numeric_limits<float>::max() && static_cast<float>(x) == x;
  });
  const double rounding = (are_single ? 0x1p-21 : 0x1p-50) *
                          std::max(std::abs(points.front()), std::abs(points.back()));
  const double tolerance = std::min(rounding + 1e-9 * std::abs(step), std::abs(step) / 16);
  for (std::size_t i = 1; i < points.size(); ++i) {
    const double off = points[i] - points.front() - static_cast<double>(i) * step;
    if (std::isnan(off) || std::abs(off) > tolerance) return std::nullopt;
  }
  return step;
}

}  // namespace

std::optional<double> AxisTable::spacing() const {
  std::call_once(measured_, [this] { spacing_ = even_step(coordinates_); });
  return spacing_;
}

}  // namespace gridjit
