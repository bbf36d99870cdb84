// The part of Translator for the elements of arrays.
#include "engine/fuse/translator.hpp"

namespace gridjit::fuse {

using ir::NodeId;
using ir::Op;
using ir::Type;

NodeId Translator::of_dimension(ir::Parameter::Kind kind, ir::Source source,
                                std::size_t dimension) {
  return step_.parameter(Type::Int, {kind, source.buffer, dimension, source.version});
}

bool Translator::is_linear(std::size_t read, Context& context) const {
  const std::vector<ir::Subscript>& subscripts = program_.reads[read].subscripts;
  for (std::size_t d = 0; d < subscripts.size(); ++d) {
    const ir::Subscript& subscript = subscripts[d];
    if (subscript.kind == ir::Subscript::Kind::Broadcast) continue;
    if (subscript.kind >= ir::Subscript::Kind::Wrapped || !subscript.affine ||
        !program_.checked_early.contains({read, context.scope, d}))
      return false;
    for (const ir::Term& term : subscript.affine->terms) {
      if (find(context, term.index).looped) return false;
    }
  }
  return true;
}

NodeId Translator::element(const ir::Node& node, Context& context) {
  const std::size_t id = node.payload / 2;
  const std::size_t part = node.payload % 2;
  const ir::Read& read = program_.reads[id];
  const ir::Buffer& buffer = program_.buffers[read.source.buffer];
  if (forwarded_ != nullptr && forwarded_->target == read.source) {
    std::size_t component = 0;
    for (std::size_t d = 0; d < buffer.rank; ++d) {
      const ir::Target& place = forwarded_->left[d];
      if (place.holds_components()) component = program_.graph[read.subscripts[d].node].payload;
    }
    return forwarded_stores_[component * ir::parts_of(buffer.dtype) + part];
  }
  if (!buffer.has_memory)
    return coordinate_at(buffer.which, safe_subscript(id, 0, context), node.type);

  if (is_linear(id, context)) return load(read, part, context);
  const DType dtype = ir::part_dtype(buffer.dtype);
  NodeId address = step_.apply(Op::Add, of_dimension(ir::Parameter::Kind::Address, read.source, 0),
                               step_.whole(static_cast<std::int64_t>(part * dtype_size(dtype))));
  for (std::size_t d = 0; d < buffer.rank; ++d) {
    const NodeId stride = of_dimension(ir::Parameter::Kind::Stride, read.source, d);
    address = step_.apply(Op::Add, address,
                          step_.apply(Op::Multiply, safe_subscript(id, d, context), stride));
  }
  return step_.graph.add(Op::Gather, node.type, std::array{address},
                         static_cast<std::uint64_t>(dtype), ir::kVarying);
}

NodeId Translator::load(const ir::Read& read, std::size_t part, Context& context) {
  Access access{read.source};
  std::vector<std::size_t> along;
  for (const ir::Subscript& subscript : read.subscripts) {
    const ir::Affine affine = subscript.affine.value_or(ir::Affine{});
    access.broadcasts = subscript.kind == ir::Subscript::Kind::Broadcast;
    for (const ir::Term& term : affine.terms) {
      const auto [variable, unrolled, looped] = find(context, term.index);
      access.moves.push_back({access.offsets.size(), variable, term.factor, unrolled});
      if (!unrolled) along.push_back(variable);
    }
    access.offsets.push_back(affine.offset);
  }
  return step_.load(access, program_.buffers[read.source.buffer].dtype, part, along);
}

/// In bounds even where it is wrong or goes unused, so that a gather can be computed anywhere.
NodeId Translator::safe_subscript(std::size_t read, std::size_t dimension, Context& context) {
  using Kind = ir::Parameter::Kind;
  const ir::Source source = program_.reads[read].source;
  const ir::Subscript& subscript = program_.reads[read].subscripts[dimension];
  const NodeId given = step_.convert(translate(subscript.node, context), Type::Int);
  if (subscript.kind == ir::Subscript::Kind::Wrapped) {
    const NodeId length = of_dimension(Kind::Length, source, dimension);
    if (cutting_.wraps_far) return step_.apply(Op::Modulo, given, length);
    const NodeId from_zero = step_.select(step_.apply(Op::Less, given, length), given,
                                          step_.apply(Op::Subtract, given, length));
    return step_.select(step_.apply(Op::Less, given, step_.whole(0)),
                        step_.apply(Op::Add, given, length), from_zero);
  }
  if (subscript.kind != ir::Subscript::Kind::Clamped &&
      program_.checked_early.contains({read, context.scope, dimension}))
    return given;
  return step_.clamp(given, of_dimension(Kind::ReadableBegin, source, dimension),
                     step_.apply(Op::Subtract, of_dimension(Kind::ReadableEnd, source, dimension),
                                 step_.whole(1)));
}

/// AxisDefinition::coordinate.
NodeId Translator::coordinate_at(std::size_t axis, NodeId subscript, Type type) {
  using Kind = ir::Parameter::Kind;
  const NodeId position =
      step_.apply(Op::Add, subscript, step_.parameter(Type::Int, {Kind::AxisFirst, axis}));
  if (type == Type::Int) return position;
  const auto field = [&](Kind kind) { return step_.parameter(Type::F64, {kind, axis}); };
  const NodeId steps =
      step_.apply(Op::Add, step_.convert(position, Type::F64), field(Kind::AxisOffset));
  return step_.select(
      step_.apply(Op::Equal, position, step_.parameter(Type::Int, {Kind::AxisLast, axis})),
      field(Kind::AxisStop),
      step_.apply(Op::Add, step_.apply(Op::Multiply, steps, field(Kind::AxisStep)),
                  field(Kind::AxisStart)));
}

}  // namespace gridjit::fuse
