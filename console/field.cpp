#include "field.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "slabs.hpp"
#include "terminal.hpp"

namespace gridjit::console {

Outline outline_of(const ResultInfo& result, const Axes& axes) {
  Outline made{result.name, result.dtype, result.is_whole};
  for (const DimensionInfo& info : result.dimensions) {
    Dimension dimension{info.name, info.extent, info.holds_components, info.first};
    if (const auto named = std::ranges::find(axes, info.name, &NamedAxis::name);
        named != axes.end() && info.first >= 0 && info.first + info.extent <= named->axis.size())
      dimension.axis = named->axis;
    if (info.name.empty()) {
      dimension.name =
          info.holds_components ? "component" : "dim_" + std::to_string(made.dimensions.size());
    }
    while (std::ranges::count(made.dimensions, dimension.name, &Dimension::name) > 0)
      dimension.name += '_';
    made.dimensions.push_back(std::move(dimension));
  }
  return made;
}

double Dimension::coordinate(std::int64_t element) const {
  return axis ? (*axis)[first + element] : static_cast<double>(first + element);
}

std::vector<double> Dimension::coordinates() const {
  std::vector<double> all;
  for (std::int64_t i = 0; i < extent; ++i) all.push_back(coordinate(i));
  return all;
}

std::optional<double> Dimension::even_step() const {
  if (!axis || extent < 2) return 1;
  const double begin = coordinate(0);
  const double end = coordinate(extent - 1);
  const double step = (end - begin) / static_cast<double>(extent - 1);
  if (step == 0 || !std::isfinite(step)) return std::nullopt;
  const double rounding = 0x1p-50 * std::max(std::abs(begin), std::abs(end));
  const double tolerance = 1e-9 * std::abs(step) + std::min(rounding, std::abs(step) / 4);
  for (std::int64_t i = 1; i < extent; ++i) {
    if (!(std::abs(coordinate(i) - (begin + static_cast<double>(i) * step)) <= tolerance))
      return std::nullopt;
  }
  return step;
}

Shape Outline::shape() const {
  Shape extents;
  for (const Dimension& dimension : dimensions) extents.push_back(dimension.extent);
  return extents;
}

std::vector<std::size_t> Outline::grid() const {
  std::vector<std::size_t> places;
  for (std::size_t d = 0; d < dimensions.size(); ++d) {
    if (d != components()) places.push_back(d);
  }
  return places;
}

Shape Outline::grid_shape() const {
  Shape extents;
  for (const std::size_t d : grid()) extents.push_back(dimensions[d].extent);
  return extents;
}

std::int64_t Outline::count_components() const {
  const std::optional<std::size_t> place = components();
  return place ? dimensions[*place].extent : 1;
}

std::optional<std::size_t> Outline::components() const {
  for (std::size_t d = 0; d < dimensions.size(); ++d) {
    if (dimensions[d].holds_components) return d;
  }
  return std::nullopt;
}

double bytes_in(const std::vector<Outline>& results) {
  double bytes = 0;
  for (const Outline& result : results)
    bytes += count_points(result.shape()) * static_cast<double>(dtype_size(result.dtype));
  return bytes;
}

Description description_of(const Engine& engine, Job job) {
  // Arrays are still on the host, wherever the job is to run.
  job.options.device = {};
  return job.describe(engine);
}

std::vector<Outline> outline(const Engine& engine, const Job& job) {
  std::vector<Outline> outlines;
  const Description description = description_of(engine, job);
  for (const ResultInfo& result : description.results)
    outlines.push_back(outline_of(result, job.axes));
  return outlines;
}

std::vector<Field> compute(const Engine& engine, const Job& job) {
  const std::vector<Outline> outlines = outline(engine, job);
  ProgressBar bar;
  const RunningJob running(job, [&](double share) { bar.update(share); });
  const Results results = running.eval_all(engine);
  std::vector<Field> fields;
  for (const Result& result : results)
    fields.push_back({outlines[fields.size()], result.array.to_host(), result.array.device()});
  return fields;
}

Field keeping_integers(const Engine& engine, Job job, Field field) {
  if (!field.is_whole || field.dtype != DType::Float64) return field;
  const std::vector<double> rounded = field.array.to_vector<double>();
  const bool is_scalar = field.dimensions.empty();
  // No integer is -0.
  if (is_scalar && rounded[0] == 0 && std::signbit(rounded[0])) return field;
  job.options.device = Device::cpu();
  for (const auto& [dtype, least, most] :
       {std::tuple(DType::Int64, -0x1p63, 0x1p63), {DType::UInt64, 0, 0x1p64}}) {
    const auto fits = [low = least, high = most](double value) {
      return value >= low && value <= high;
    };
    if (!std::ranges::all_of(rounded, fits)) continue;
    const Array integers = Array::empty(field.shape(), dtype);
    job.options.out = integers;
    try {
      // Such a number needs no second kernel.
      if (is_scalar && std::abs(rounded[0]) < 0x1p53) {
        *static_cast<std::int64_t*>(integers.data()) = static_cast<std::int64_t>(rounded[0]);
      } else {
        static_cast<void>(job.eval_all(engine));
      }
    } catch (const Error& error) {
      // 2^63 rounds as the greatest int64 does, so only storing it shows that it does not fit.
      if (error.code() != ErrorCode::IntegerCheck) throw;
      continue;
    }
    field.array = integers;
    field.dtype = dtype;
    break;
  }
  return field;
}

bool is_wide_integer(const Field& field) {
  return field.is_whole && field.dtype == DType::Float64 && field.dimensions.empty() &&
         !(std::abs(field.array.item()) < 0x1p63);
}

}  // namespace gridjit::console
