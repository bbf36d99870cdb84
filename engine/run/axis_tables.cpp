#include "engine/run/axis_tables.hpp"

#include <cmath>

#include <fmt/format.h>

#include "runtime/host_memory.hpp"

namespace gridjit::run {
namespace {

using TableKind = ir::Buffer::Kind;

[[noreturn]] void refuse_as_bins(const NamedAxis& named, std::string_view cause) {
  throw Error(
      ErrorKind::Argument,
      fmt::format(
          "the axis {} has no cells to serve as bins, since {}; make it with cells(a, b, n)",
          named.name, cause));
}

/// Halfway between two points, and as far beyond the first and the last.
double edge_of(const NamedAxis& named, double direction, std::int64_t k) {
  const AxisDefinition& axis = named.axis.definition();
  const std::int64_t after = std::clamp<std::int64_t>(k, 1, axis.length - 1);
  const double low = direction * axis.coordinate(after - 1);
  const double high = direction * axis.coordinate(after);
  if (!(low < high) || !std::isfinite(high - low))
    refuse_as_bins(named, "its points are not finite and in strict order");
  if (k == 0) return low - (high - low) / 2;
  if (k == axis.length) return std::nextafter(high + (high - low) / 2, HUGE_VAL);
  // Between neighbouring doubles it could round down, and take the lower point from its cell.
  return std::max(low / 2 + high / 2, std::nextafter(low, HUGE_VAL));
}

}  // namespace

std::int64_t length_of_table(const AxisDefinition& axis, TableKind kind) {
  return kind == TableKind::Edges && axis.size > 0
             ? axis.length + 2
             : std::max<std::int64_t>(axis.size, kind == TableKind::Edges ? 1 : 0);
}

std::shared_ptr<const void> tabulate_axis(const NamedAxis& named, TableKind kind, const Job& job) {
  const AxisDefinition& axis = named.axis.definition();
  const double direction = kind == TableKind::Edges ? direction_of(named) : 1;
  const auto value_at = [&](std::int64_t i) {
    if (kind == TableKind::Edges) return i == 0 ? -HUGE_VAL : edge_of(named, direction, i - 1);
    const std::int64_t at = axis.first + i;
    if (kind == TableKind::Axis) return axis.coordinate(axis.wrapped(at));
    const std::int64_t from = kind == TableKind::Ahead ? at : std::max<std::int64_t>(at - 1, 0);
    return (axis.coordinate(std::min(at + 1, axis.length - 1)) - axis.coordinate(from)) / 2;
  };
  const auto label = [&] {
    return fmt::format("axis table {} ", static_cast<int>(kind)) + axis.identity();
  };
  const std::int64_t length = length_of_table(axis, kind);
  const std::size_t bytes = static_cast<std::size_t>(length) * sizeof(double);
  const auto contents = [&] {
    std::shared_ptr<void> values = runtime::allocate_host(bytes);
    for (std::int64_t i = 0; i < length; ++i) static_cast<double*>(values.get())[i] = value_at(i);
    return values;
  };
  return job.memory->table(label, bytes, contents, job.queue.stream);
}

double direction_of(const NamedAxis& named) {
  const AxisDefinition& axis = named.axis.definition();
  if (axis.size == 0) return 1;
  if (axis.length < 2 && !axis.spacing) refuse_as_bins(named, "it has only one point");
  const double step = axis.table != nullptr ? axis.coordinate(1) - axis.coordinate(0) : axis.step;
  if (!std::isfinite(1 / step)) refuse_as_bins(named, "its first points are not apart");
  return step < 0 ? -1 : 1;
}

double last_edge_of(const AxisDefinition& axis) {
  if (axis.offset != 0) return axis.stop;
  return (static_cast<double>(axis.length) - 0.5) * axis.step + axis.start;
}

}  // namespace gridjit::run
