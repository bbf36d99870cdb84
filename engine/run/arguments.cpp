#include "engine/run/arguments.hpp"

#include <bit>
#include <numeric>

#include <fmt/format.h>

#include "engine/ir/interpreter.hpp"
#include "engine/run/axis_tables.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::run {
namespace {

Footprint at_rest(const Footprint& array, const fuse::Task& task, const Box& box) {
  Footprint found{array.first, array.element, {}, Strides(task.variables.size())};
  found.extents.reserve(task.variables.size());
  for (const std::size_t variable : task.variables) found.extents.push_back(box[variable].size());
  return found;
}

using ParameterKind = ir::Parameter::Kind;

template <class T>
ir::Bits bits_of(T value) {
  return std::bit_cast<ir::Bits>(value);
}

ir::Bits of_buffer(const ir::Parameter& parameter, const Job& job) {
  const ir::Source source{parameter.which, parameter.version};
  const std::vector<ranges::Dimension>& dimensions = job.ranges.buffers[source.buffer];
  if (parameter.kind == ParameterKind::Length) return bits_of(dimensions[parameter.at].length);
  if (parameter.kind == ParameterKind::ReadableBegin)
    return bits_of(job.ranges.readable(source, parameter.at).begin);
  if (parameter.kind == ParameterKind::ReadableEnd)
    return bits_of(job.ranges.readable(source, parameter.at).end);
  const Footprint& array = job.array_of(source);
  ir::Bits address = bits_of(array.first);
  for (std::size_t d = 0; d < dimensions.size(); ++d) {
    if (job.ranges.readable(source, d).size() == 0)
      return parameter.kind == ParameterKind::Stride ? 0 : bits_of(job.nothing);
    address -= bits_of(dimensions[d].held.begin) * bits_of(array.strides[d]);
  }
  return parameter.kind == ParameterKind::Stride ? bits_of(array.strides[parameter.at]) : address;
}

/// A clock that has no value yet is of a later statement, so the step under way ignores it.
ir::Bits of_clock(const ir::Parameter& parameter, const Job& job) {
  const auto clock = job.clocks.find(parameter.which);
  if (clock == job.clocks.end()) return 0;
  const DType dtype = ir::part_dtype(job.program.buffers[parameter.which].dtype);
  return ir::read_element(reinterpret_cast<const std::byte*>(&clock->second[parameter.version]) +
                              parameter.at * dtype_size(dtype),
                          dtype);
}

/// That of the whole axis, so that every window and every block has the same.
double spacing_of(const NamedAxis& named) {
  const AxisDefinition& axis = named.axis.definition();
  const std::optional<double> step = axis.table != nullptr ? axis.table->spacing() : axis.spacing;
  if (step || axis.size == 0) return step.value_or(0);
  throw Error(ErrorKind::Argument,
              fmt::format("spacing({0}) needs an axis with a uniform step, but {1}", named.name,
                          axis.length < 2
                              ? fmt::format("{} has only one point", named.name)
                              : fmt::format("the points of {0} are not evenly spaced; for the step "
                                            "after point i, write {0}[i+1] - {0}[i]",
                                            named.name)));
}

}  // namespace

Box whole_box(const ranges::Ranges& ranges) {
  Box box;
  box.reserve(ranges.variables.size());
  for (const ranges::Range& range : ranges.variables) box.push_back(range.positions);
  return box;
}

Footprint locate(const Job& job, const fuse::Task& task, const fuse::Access& access,
                 const Box& box) {
  const Footprint& array = job.array_of(access.source);
  const std::vector<ranges::Dimension>& dimensions = job.ranges.buffers[access.source.buffer];
  Footprint found = at_rest(array, task, box);
  for (std::size_t d = 0; d < dimensions.size(); ++d) {
    const std::int64_t offset =
        access.broadcasts ? dimensions[d].defined.begin : job.ranges.quantities[access.offsets[d]];
    found.move(offset, array.strides[d]);
    found.move(-dimensions[d].held.begin, array.strides[d]);
  }
  for (const fuse::Access::Move& move : access.moves) {
    if (access.broadcasts && dimensions[move.dimension].defined.size() == 1) continue;
    const std::int64_t stride =
        wrapping_product(job.ranges.quantities[move.factor], array.strides[move.dimension]);
    const std::int64_t origin = access.broadcasts ? job.ranges.variables[move.variable].origin : 0;
    const ranges::Window whole = job.ranges.variables[move.variable].positions;
    found.move((move.unrolled ? whole.begin + *move.unrolled : box[move.variable].begin) - origin,
               stride);
    if (!move.unrolled && whole.size() > 1) found.strides[task.index_of(move.variable)] += stride;
  }
  return found;
}

Footprint locate_target(const Job& job, const fuse::LoopNest& nest, const Box& box) {
  const ir::Assignment& assignment = job.program.assignments[nest.first];
  const std::size_t buffer = assignment.target.buffer;
  const bool is_grid = job.program.buffers[buffer].kind == ir::Buffer::Kind::Grid;
  const fuse::Task& task = job.compiled.plan.tasks[nest.task];
  const Footprint& array = job.arrays[buffer];
  Footprint found = at_rest(array, task, box);
  for (std::size_t d = 0; d < assignment.left.size(); ++d) {
    const ir::Target& place = assignment.left[d];
    found.move(-job.ranges.buffers[buffer][d].held.begin, array.strides[d]);
    if (place.constant) found.move(job.ranges.quantities[*place.constant], array.strides[d]);
    if (!place.variable) continue;
    found.move(
        box[*place.variable].begin - (is_grid ? job.ranges.variables[*place.variable].origin : 0),
        array.strides[d]);
    found.strides[task.index_of(*place.variable)] += array.strides[d];
  }
  return found;
}

Footprint locate_components(const Job& job, const fuse::LoopNest& nest, const Box& box) {
  Footprint found = locate_target(job, nest, box);
  found.extents.push_back(
      static_cast<std::int64_t>(job.program.assignments[nest.first].components));
  found.strides.push_back(component_stride(job, nest));
  return found;
}

Box elements_written(const Job& job, const ir::Assignment& assignment) {
  Box box;
  for (const ir::Target& place : assignment.left) {
    const std::int64_t at = place.constant ? job.ranges.quantities[*place.constant] : 0;
    const auto count = static_cast<std::int64_t>(place.constant ? 1 : assignment.components);
    box.push_back(place.variable ? job.ranges.variables[*place.variable].positions
                                 : ranges::Window{at, at + count});
  }
  return box;
}

std::int64_t component_stride(const Job& job, const fuse::LoopNest& nest) {
  const ir::Assignment& assignment = job.program.assignments[nest.first];
  for (std::size_t d = 0; d < assignment.left.size(); ++d) {
    if (assignment.left[d].holds_components())
      return job.arrays[assignment.target.buffer].strides[d];
  }
  return 0;
}

std::optional<step::Destination> locate_joint(const Job& job, const fuse::LoopNest::Joint& joint,
                                              const Box& box) {
  const Footprint lead = locate_target(job, job.compiled.plan.nests[joint.stored[0]], box);
  step::Destination output{const_cast<std::byte*>(lead.first), lead.strides, runtime::kCacheLine};
  for (const std::size_t p : joint.stored) {
    const fuse::LoopNest& nest = job.compiled.plan.nests[p];
    const Footprint target = locate_target(job, nest, box);
    if (target.strides != lead.strides) return std::nullopt;
    std::int64_t offset =
        reinterpret_cast<std::intptr_t>(target.first) - reinterpret_cast<std::intptr_t>(lead.first);
    for (std::size_t c = 0; c < job.program.assignments[nest.first].components; ++c) {
      output.offsets.push_back(offset);
      output.component_stride = std::gcd(output.component_stride, offset);
      offset += component_stride(job, nest);
    }
  }
  return output;
}

ir::Bits given_value(const ir::Parameter& parameter, const Axes& axes,
                     const std::vector<const Input*>& inputs) {
  if (parameter.kind == ParameterKind::WholePart) return inputs[parameter.which]->integer_bits();
  if (parameter.kind <= ParameterKind::ImaginaryPart) {
    const std::complex<double> value =
        inputs[parameter.which] != nullptr ? inputs[parameter.which]->scalar() : 1;
    return bits_of(parameter.kind == ParameterKind::RealPart ? value.real() : value.imag());
  }
  const AxisDefinition& axis = axes[parameter.which].axis.definition();
  switch (parameter.kind) {
    case ParameterKind::AxisFirst: return bits_of(axis.first);
    case ParameterKind::AxisLength: return bits_of(axis.length);
    case ParameterKind::AxisLast: return bits_of(axis.last);
    case ParameterKind::AxisOffset: return bits_of(axis.offset);
    case ParameterKind::AxisStep: return bits_of(axis.step);
    case ParameterKind::AxisStart: return bits_of(axis.start);
    case ParameterKind::AxisStop: return bits_of(axis.stop);
    case ParameterKind::AxisSize: return bits_of(axis.size);
    case ParameterKind::Direction: return bits_of(direction_of(axes[parameter.which]));
    case ParameterKind::LastEdge: return bits_of(last_edge_of(axis));
    case ParameterKind::EndWeight: return bits_of(axis.end_weight());
    default: break;
  }
  return bits_of(spacing_of(axes[parameter.which]));
}

ir::Bits range_value(const ir::Parameter& parameter, const ranges::Range& range) {
  if (parameter.kind == ParameterKind::Lowest) return bits_of(range.positions.begin);
  if (parameter.kind == ParameterKind::Extent) return bits_of(range.positions.size());
  const std::int64_t position =
      range.axis->wrapped(range.positions.begin + static_cast<std::int64_t>(parameter.at));
  return parameter.kind == ParameterKind::Position ? bits_of(position)
                                                   : bits_of(range.axis->coordinate(position));
}

std::vector<ir::Bits> parameter_values(const Job& job) {
  std::vector<ir::Bits> values;
  values.reserve(job.compiled.plan.parameters.size());
  for (const ir::Parameter& parameter : job.compiled.plan.parameters) {
    if (parameter.kind == ParameterKind::Seed) {
      values.push_back(job.seed);
    } else if (parameter.is_given()) {
      values.push_back(given_value(parameter, job.axes, job.inputs));
    } else if (parameter.kind < ParameterKind::Address) {
      values.push_back(range_value(parameter, job.ranges.variables[parameter.which]));
    } else if (parameter.kind == ParameterKind::Clock) {
      values.push_back(of_clock(parameter, job));
    } else if (parameter.kind == ParameterKind::Iteration) {
      values.push_back(bits_of(job.iterations[parameter.which]));
    } else {
      values.push_back(of_buffer(parameter, job));
    }
  }
  return values;
}

}  // namespace gridjit::run
