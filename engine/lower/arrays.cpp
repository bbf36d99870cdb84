#include "engine/lower/arrays.hpp"

#include <algorithm>
#include <cmath>

#include "engine/lower/affine.hpp"
#include "frontend/limits.hpp"

namespace gridjit::lower {

using ir::Buffer;
using ir::Subscript;

std::size_t Arrays::add_buffer(Buffer buffer, Shape extents) {
  if (extents.size() > frontend::kMaxRank) {
    refuse(fmt::format("{} has {} dimensions; the limit is rank 32", buffer.name, extents.size()),
           ErrorKind::Limit);
  }
  buffer.rank = extents.size();
  draft_.program.buffers.push_back(std::move(buffer));
  extents_.push_back(std::move(extents));
  return extents_.size() - 1;
}

std::size_t Arrays::buffer_for(Buffer buffer, Shape extents) {
  const std::vector<Buffer>& all = draft_.program.buffers;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].kind == buffer.kind && all[i].which == buffer.which) return i;
  }
  return add_buffer(std::move(buffer), std::move(extents));
}

Value Arrays::input(std::size_t which, frontend::Span span) {
  const OperandType& type = draft_.signature.inputs[which];
  if (type.shape) {
    const Buffer buffer{.kind = Buffer::Kind::Input,
                        .which = which,
                        .name = draft_.names.inputs[which],
                        .dtype = type.dtype};
    return named({buffer_for(buffer, *type.shape)}, span);
  }
  const Scalar real = draft_.parameter(ir::Type::F64, {ir::Parameter::Kind::RealPart, which});
  Number value = real;
  if (ir::type_of(type.dtype) == ir::Type::Int) {
    Scalar bits = draft_.parameter(
        ir::Type::Int, {ir::Parameter::Kind::WholePart, which, type.is_natural ? 1U : 0U});
    bits.is_unsigned = type.dtype == DType::UInt64;
    // Only an Int wraps, and a generator's seed has to.
    value =
        draft_.math.wraps() ? bits : Arithmetic::with_whole(real.node, draft_.math.integer(bits));
  }
  if (is_complex(type.dtype))
    value.imaginary = draft_.parameter(ir::Type::F64, {ir::Parameter::Kind::ImaginaryPart, which});
  return draft_.tape.record(
      {.kind = Origin::Kind::Input, .which = which, .name = draft_.names.inputs[which]}, {}, value);
}

Number Arrays::traced(const Origin& origin, const Number& element) {
  const auto found = contents_.find(origin.which);
  if (found == contents_.end()) return draft_.tape.record(origin, {}, element);
  return draft_.tape.record(origin, {&found->second, 1}, element);
}

void Arrays::note_assigned(std::size_t buffer, const Value& value) {
  std::vector<Number> operands(value.components().begin(), value.components().end());
  operands.push_back(contents_[buffer]);
  contents_[buffer] = draft_.tape.record(
      {.kind = Origin::Kind::Opaque, .name = "an array that the formula assigns"}, operands, {});
}

Value Arrays::named(ir::Source source, frontend::Span span) {
  const Number read = broadcast(source, 0, span);
  Value value = traced({.kind = Origin::Kind::Array,
                        .which = source.buffer,
                        .indices = draft_.math.node(read.real).indices},
                       read);
  value.array = source;
  return value;
}

ir::Source Arrays::coordinates_of(std::size_t axis) {
  const AxisType& type = draft_.signature.axes[axis];
  return {buffer_for({.kind = Buffer::Kind::Axis,
                      .which = axis,
                      .name = draft_.names.axes[axis],
                      .dtype = type.is_integer ? DType::Int64 : DType::Float64,
                      .has_memory = !type.is_uniform || type.wraps},
                     {OperandType::kAnyExtent})};
}

Number Arrays::weights(std::size_t axis, frontend::Span span) {
  const Buffer buffer{
      .kind = Buffer::Kind::Weights, .which = axis, .name = draft_.names.axes[axis]};
  return broadcast({buffer_for(buffer, {OperandType::kAnyExtent})}, draft_.index_of_axis(axis),
                   span);
}

Number Arrays::broadcast(ir::Source source, std::size_t lowest, frontend::Span span) {
  const Shape& shape = extents_[source.buffer];
  const bool is_input = draft_.program.buffers[source.buffer].kind == Buffer::Kind::Input;
  ir::Read read{source, {}};
  for (std::size_t d = 0; d < shape.size(); ++d) {
    const std::size_t index = lowest + shape.size() - 1 - d;
    Subscript subscript{Subscript::Kind::Broadcast, draft_.math.whole(0).node, {}, span};
    ir::Affine& affine = subscript.affine.emplace(ir::Affine{{}, draft_.quantity_of(0)});
    if (shape[d] != 1 || !is_input) {
      subscript.node = draft_.position(index).node;
      affine.terms.push_back({index, draft_.quantity_of(1)});
    }
    read.subscripts.push_back(subscript);
  }
  return element(std::move(read), ir::first_indices(shape.size()) << lowest);
}

Number Arrays::element(ir::Read read, ir::IndexSet shape_indices) {
  ir::Program& program = draft_.program;
  const DType dtype = program.buffers[read.source.buffer].dtype;
  ir::IndexSet indices = ir::kVarying | ir::kData;
  std::vector<std::size_t> key{read.source.buffer, read.source.version};
  for (const Subscript& subscript : read.subscripts) {
    indices |= program.graph[subscript.node].indices;
    key.insert(key.end(), {static_cast<std::size_t>(subscript.kind), number(subscript.node),
                           subscript.is_whole_axis ? 1U : 0U});
  }
  const auto [entry, is_new] = reads_.try_emplace(key, program.reads.size());
  if (is_new) program.reads.push_back(std::move(read));
  const auto part = [&, id = entry->second](std::size_t which) {
    const Scalar loaded =
        draft_.math.leaf(ir::Op::Element, ir::type_of(dtype), 2 * id + which, indices);
    return ir::type_of(dtype) == ir::Type::F64 ? draft_.math.as_real(loaded) : loaded;
  };
  Number value = part(0);
  value.real.is_unsigned = dtype == DType::UInt64;
  if (is_complex(dtype)) value.imaginary = part(1);
  value.fault =
      draft_.math.leaf(ir::Op::ReadFault, ir::Type::Int, entry->second, indices | shape_indices)
          .node;
  return value;
}

Scalar Arrays::length(std::size_t buffer, std::size_t dimension) {
  return draft_.parameter(ir::Type::Int, {ir::Parameter::Kind::Length, buffer, dimension});
}

Scalar Arrays::extent_of(const Value& value, const Value& dimension, frontend::Span span) {
  const std::optional<ir::Source> source = source_of(value);
  if (!source && !value.is_vector())
    refuse("only the name of an array or an axis, or a vector, has a length");
  const std::size_t rank = source ? draft_.program.buffers[source->buffer].rank : 1;
  const std::size_t d = constant_position(dimension, rank, "the dimensions");
  if (!source) return draft_.math.whole(std::ssize(value.components()));
  draft_.program.extent_lookups.push_back({source->buffer, d, span});
  return length(source->buffer, d);
}

/// An axis stands for its positions, and a negative constant counts from the end.
Subscript Arrays::read_subscript(const Written& written, std::size_t buffer,
                                 std::size_t dimension) {
  if (written.value.is_vector() || written.value.number().imaginary)
    draft_.source.fail(ErrorKind::Type, written.span, "a subscript is one whole number");
  const Scalar given = written.value.number().real;
  const ir::Node node = draft_.math.node(given);
  const auto standing_for = [&](Scalar position) {
    Value value = position;
    value.role = written.value.role;
    return as_subscript({value, written.span});
  };
  if (node.op == ir::Op::Coordinate) {
    Subscript subscript = standing_for(draft_.position(node.payload));
    subscript.is_whole_axis = true;
    return subscript;
  }
  refuse_shifted_coordinate(node, written.span);
  const std::optional<ir::NodeId> index =
      node.op == ir::Op::Constant ? draft_.math.as_index(given) : std::nullopt;
  if (!index || written.value.role != Value::Role::None ||
      static_cast<std::int64_t>(draft_.program.graph[*index].payload) >= 0)
    return as_subscript(written);
  Subscript subscript = standing_for({draft_.program.graph.add(
      ir::Op::Add, ir::Type::Int, {length(buffer, dimension).node, *index})});
  subscript.is_from_end = true;
  return subscript;
}

/// Beside u[x], u[x+1] would read as the next point, yet it adds 1 to the coordinate.
void Arrays::refuse_shifted_coordinate(const ir::Node& subscript, frontend::Span span) const {
  if (subscript.op != ir::Op::Add && subscript.op != ir::Op::Subtract) return;
  for (const ir::NodeId id : subscript.operands()) {
    const ir::Node& operand = draft_.program.graph[id];
    if (operand.op != ir::Op::Coordinate) continue;
    draft_.source.fail(ErrorKind::Type, span,
                       fmt::format("this could shift the position along {0} or its coordinate; "
                                   "write index({0}) or round({0}) for {0}",
                                   draft_.name_of(operand.payload)));
  }
}

Subscript Arrays::as_subscript(const Written& written) {
  const auto fail = [&](const std::string& cause) {
    draft_.source.fail(ErrorKind::Type, written.span, cause);
  };
  const Value& value = written.value;
  const ir::Node given = draft_.math.node(value.number().real);
  if (given.type == ir::Type::Bool)
    fail(
        "a truth value is no subscript, and there are no masks; write c ? u : 0 to leave elements "
        "out, or c ? u[1] : u[0] to choose one of two");
  const std::optional<ir::NodeId> index = draft_.math.as_index(value.number().real);
  if (!index && given.op == ir::Op::Constant) {
    fail(fmt::format("the subscript {} is not whole", ir::real_value(given.type, given.payload)));
  }
  Subscript subscript{
      Subscript::Kind::Computed, index.value_or(value.number().real.node), {}, written.span};
  if (index) subscript.affine = find_affine(draft_, *index);
  if (index) subscript.reals = draft_.reals_in(*index);
  if (value.number().real.is_unsigned && value.role == Value::Role::Wrapped)
    fail("wrap takes no uint64; write u[a[i] % n]");
  if (subscript.affine && given.op == ir::Op::Position) subscript.kind = Subscript::Kind::Plain;
  if (value.role == Value::Role::Wrapped) subscript.kind = Subscript::Kind::Wrapped;
  if (value.role == Value::Role::Clamped) subscript.kind = Subscript::Kind::Clamped;
  return subscript;
}

std::optional<std::size_t> Arrays::check_subscripts(std::size_t buffer,
                                                    std::span<const Written> subscripts) const {
  const Buffer& array = draft_.program.buffers[buffer];
  if (subscripts.size() != array.rank) {
    refuse(fmt::format("{} has {} dimension{}, and needs a subscript for each, not {}", array.name,
                       array.rank, array.rank == 1 ? "" : "s", subscripts.size()));
  }
  std::optional<std::size_t> colon;
  for (std::size_t d = 0; d < subscripts.size(); ++d) {
    if (subscripts[d].value.role != Value::Role::Colon) continue;
    if (colon) refuse("only one subscript can be ':', since vectors do not nest; use an index");
    colon = d;
  }
  return colon;
}

std::int64_t Arrays::colon_extent(std::size_t buffer, std::size_t dimension) const {
  const std::int64_t extent = extents_[buffer][dimension];
  if (extent != OperandType::kAnyExtent) return extent;
  refuse(
      fmt::format("':' makes a vector, so dimension {} of {} must have a fixed extent of at most "
                  "{}; use an index",
                  dimension, draft_.program.buffers[buffer].name, kLongestColon));
}

std::optional<ir::Source> Arrays::source_of(const Value& value) {
  const std::optional<std::size_t> axis = draft_.axis_named(value);
  if (axis && value.number().real.node == draft_.axis(*axis).node) return coordinates_of(*axis);
  return value.array;
}

Number Arrays::table_entry(ir::Source table, Scalar position, frontend::Span span) {
  Number entry = element({table, {{Subscript::Kind::Clamped, position.node, {}, span}}});
  entry.fault.reset();
  return traced({Origin::Kind::Element, table.buffer}, entry);
}

/// Indices and scalars alone are no positions on the axis, so they have one reading.
void Arrays::note_lookup(const ir::Read& read) {
  const Buffer& buffer = draft_.program.buffers[read.source.buffer];
  if (buffer.kind != Buffer::Kind::Axis) return;
  const Subscript& subscript = read.subscripts.front();
  if (!subscript.affine || (draft_.program.graph[subscript.node].indices & draft_.axes()) != 0)
    draft_.program.axis_lookups.push_back({buffer.which, subscript.span});
}

Value Arrays::subscript(const Value& base, std::span<const Written> subscripts) {
  if (base.is_vector()) return component(base, subscripts);
  const std::optional<ir::Source> source = source_of(base);
  if (!source)
    refuse(
        "only an array, an axis or a vector takes a subscript; to make an array, write v[i] = ...");

  const std::optional<std::size_t> colon = check_subscripts(source->buffer, subscripts);
  std::vector<Number> components;
  for (std::int64_t c = 0; c < (colon ? colon_extent(source->buffer, *colon) : 1); ++c) {
    ir::Read read{*source, {}};
    Algebra::Fault within;
    for (const Written& written : subscripts) {
      const bool is_colon = written.value.role == Value::Role::Colon;
      read.subscripts.push_back(
          read_subscript(is_colon ? Written{draft_.math.whole(c), written.span} : written,
                         source->buffer, read.subscripts.size()));
      within = draft_.algebra.worse(within, written.value.number().fault);
    }
    note_lookup(read);
    Number found = element(std::move(read));
    found.fault = draft_.algebra.worse(within, found.fault);
    components.push_back(traced({.kind = Origin::Kind::Element,
                                 .which = source->buffer,
                                 .indices = draft_.math.node(found.real).indices},
                                found));
  }
  return colon ? Value(components) : Value(components.front());
}

Number Arrays::component(const Value& vector, std::span<const Written> subscripts) const {
  if (subscripts.size() != 1) refuse("a vector takes one subscript");
  const std::span<const Number> components = vector.components();
  return components[constant_position(subscripts[0].value, components.size(),
                                      "the components of this vector")];
}

std::size_t Arrays::constant_position(const Value& given, std::size_t count,
                                      std::string_view things) const {
  const ir::Node& position = draft_.math.node(given.number().real);
  if (given.is_vector() || given.role != Value::Role::None || given.number().imaginary ||
      position.op != ir::Op::Constant || position.type != ir::Type::F64) {
    refuse(fmt::format("{} are chosen by a constant number", things));
  }
  const double value = ir::real_value(position.type, position.payload);
  const auto length = static_cast<double>(count);
  if (value != std::trunc(value)) refuse(fmt::format("the subscript {} is not whole", value));
  if (value < -length || value >= length) {
    refuse(fmt::format("{} is outside {}, which number {} and count from 0", value, things, count));
  }
  return static_cast<std::size_t>(value < 0 ? value + length : value);
}

}  // namespace gridjit::lower
