#include <cmath>

#include <gridjit/axis.hpp>

#include "engine/api/refuse.hpp"
#include "engine/step/axis_definition.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/quad.hpp"

namespace gridjit {
namespace {

using api::refuse;

/// Below this, a position and a half are exact in a double.
constexpr std::int64_t kMostPosition = std::int64_t{1} << 52;

Axis make_axis(AxisDefinition definition) {
  return Axis(std::make_shared<const AxisDefinition>(std::move(definition)));
}

AxisDefinition counted(std::string_view kind, std::int64_t n) {
  if (n < 0 || n > kMostPosition) refuse("{} takes from 0 to 2^52 points, not {}", kind, n);
  return {.size = n, .length = n};
}

AxisDefinition uniform(std::string_view kind, double a, double b, std::int64_t n,
                       std::int64_t steps) {
  AxisDefinition axis = counted(kind, n);
  if (!std::isfinite(b - a))
    refuse("{} needs ends that are a finite distance apart, not {} and {}", kind, a, b);
  axis.start = a;
  axis.step = b - a;
  if (steps > 0) {
    axis.step /= static_cast<double>(steps);
    axis.spacing = axis.step;
  }
  return axis;
}

template <class Coordinate>
std::vector<double> tabulate(std::int64_t n, const Coordinate& coordinate) {
  runtime::require_host_memory(static_cast<std::size_t>(n) * sizeof(double), "the axis");
  std::vector<double> table(static_cast<std::size_t>(n));
  for (std::size_t i = 0; i < table.size(); ++i) table[i] = coordinate(static_cast<double>(i));
  return table;
}

}  // namespace

Axis::Axis(std::vector<double> coordinates) {
  AxisDefinition axis = counted("an axis", static_cast<std::int64_t>(coordinates.size()));
  axis.table = std::make_shared<const AxisTable>(std::move(coordinates));
  *this = make_axis(std::move(axis));
}

std::int64_t Axis::size() const { return definition_->size; }

double Axis::operator[](std::int64_t position) const {
  if (position < 0 || position >= size())
    refuse("position {} is outside an axis of {} points", position, size());
  const runtime::DefaultFloatMode mode;
  return definition_->coordinate(definition_->wrapped(definition_->first + position));
}

std::vector<double> Axis::coordinates() const {
  const runtime::DefaultFloatMode mode;
  const AxisDefinition& axis = *definition_;
  return tabulate(size(), [&](double i) {
    return axis.coordinate(axis.wrapped(axis.first + static_cast<std::int64_t>(i)));
  });
}

Axis Axis::window(std::int64_t lo, std::int64_t hi) const {
  AxisDefinition axis = *definition_;
  if (hi < lo) refuse("the window from {} to {} ends before it begins", lo, hi);
  if (lo < -kMostPosition - axis.first || hi > kMostPosition - axis.first) {
    refuse("the window from {} to {} reaches past position 2^52", lo, hi);
  }
  axis.first += lo;
  axis.size = hi - lo;
  const bool extends = axis.spacing && axis.table == nullptr;
  if (!extends && (axis.first < 0 || axis.first + axis.size > axis.length)) {
    refuse(
        "the window from {} to {} leaves an axis of {} points, which has no uniform step to extend "
        "it by",
        axis.first, axis.first + axis.size, axis.length);
  }
  return make_axis(std::move(axis));
}

Axis linspace(double a, double b, std::int64_t n) {
  const runtime::DefaultFloatMode mode;
  AxisDefinition axis = uniform("linspace", a, b, n, n > 0 ? n - 1 : 0);
  if (n < 2) return make_axis(axis);
  axis.last = n - 1;
  axis.stop = b;
  if (axis.step != 0 || a == b) return make_axis(axis);
  // The step underflowed, and then NumPy divides first.
  const auto steps = static_cast<double>(n - 1);
  return tabulate(n, [&](double i) { return i == steps ? b : i / steps * (b - a) + a; });
}

Axis cells(double a, double b, std::int64_t n) {
  const runtime::DefaultFloatMode mode;
  AxisDefinition axis = uniform("cells", a, b, n, n);
  axis.offset = 0.5;
  axis.stop = b;
  return make_axis(axis);
}

Axis periodic(double a, double b, std::int64_t n) {
  const runtime::DefaultFloatMode mode;
  AxisDefinition axis = uniform("periodic", a, b, n, n);
  if (n > 0) axis.period = n;
  return make_axis(axis);
}

Axis geomspace(double a, double b, std::int64_t n) {
  const runtime::DefaultFloatMode mode;
  counted("geomspace", n);
  if (!std::isfinite(a) || !std::isfinite(b) || a == 0 || b == 0 || (a < 0) != (b < 0)) {
    refuse("geomspace needs finite ends of one sign, neither of them 0, not {} and {}", a, b);
  }
  // The extra precision makes whole powers of ten come out exact.
  const auto exact = [](double end) -> runtime::Quad {
    const runtime::Quad power =
        std::copysign(1.0, end) * runtime::quad_power(10, std::round(std::log10(std::abs(end))));
    return std::isnormal(end) && static_cast<double>(power) == end ? power : end;
  };
  const auto steps = static_cast<double>(n - 1);
  runtime::Quad point = exact(a);
  const runtime::Quad ratio =
      runtime::quad_power(exact(b) / point, 1 / runtime::Quad{std::max(steps, 1.0)});
  return tabulate(n, [&](double i) {
    if (i == 0 || i == steps) return i == 0 ? a : b;
    return static_cast<double>(point *= ratio);
  });
}

Axis range(std::int64_t n) {
  AxisDefinition axis = counted("range", n);
  axis.is_integer = true;
  axis.step = 1;
  axis.spacing = 1;
  return make_axis(axis);
}

}  // namespace gridjit
