#include "engine/run/parameters.hpp"

#include <bit>

#include <fmt/core.h>

namespace gridjit::run {
namespace {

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

}  // namespace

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
    case ParameterKind::EndWeight: return bits_of(axis.end_weight());
    default: break;
  }
  if (!axis.spacing && axis.size > 0) {
    throw Error(ErrorKind::Argument,
                fmt::format("spacing({0}) needs an axis with a uniform step, which {0} lacks",
                            axes[parameter.which].name));
  }
  return bits_of(axis.spacing.value_or(0));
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
  values.reserve(job.compiled.passes.parameters.size());
  for (const ir::Parameter& parameter : job.compiled.passes.parameters) {
    if (parameter.kind == ParameterKind::Seed) {
      values.push_back(job.seed);
    } else if (parameter.is_given()) {
      values.push_back(given_value(parameter, job.axes, job.inputs));
    } else if (parameter.kind < ParameterKind::Address) {
      values.push_back(range_value(parameter, job.ranges.variables[parameter.which]));
    } else {
      values.push_back(of_buffer(parameter, job));
    }
  }
  return values;
}

}  // namespace gridjit::run
