#include "engine/passes/numbers/reads.hpp"

#include <fmt/format.h>

namespace gridjit::passes {

using ir::Subscript;

ir::NodeId Reads::element(ir::Read read) {
  ir::Program& program = out_.program;
  const DType dtype = program.buffers[read.source.buffer].dtype;
  const ir::IndexSet data = program.buffers[read.source.buffer].is_clock ? 0 : ir::kData;
  std::vector<std::size_t> key{read.source.buffer, read.source.version};
  std::vector<ir::NodeId> operands;
  for (const Subscript& subscript : read.subscripts) {
    operands.push_back(subscript.node);
    key.insert(key.end(), {static_cast<std::size_t>(subscript.kind), number(subscript.node),
                           subscript.is_whole_axis ? 1U : 0U});
  }
  const auto [entry, is_new] = reads_.try_emplace(key, program.reads.size());
  if (is_new) program.reads.push_back(std::move(read));
  return program.graph.add(ir::Op::Element, ir::type_of(dtype), operands, 2 * entry->second,
                           ir::kVarying | data);
}

Number Reads::value_of(ir::NodeId element, bool is_complex) {
  ir::Program& program = out_.program;
  const ir::Node real = program.graph[element];
  const auto part = [&](std::size_t which) {
    const Scalar loaded{
        program.graph.add(real.op, real.type, real.slots, real.payload + which, real.indices)};
    return real.type == ir::Type::F64 ? out_.math.as_real(loaded) : loaded;
  };
  Number value = part(0);
  value.real.is_unsigned =
      program.buffers[program.reads[real.payload / 2].source.buffer].dtype == DType::UInt64;
  if (is_complex) value.imaginary = part(1);
  return value;
}

ir::NodeId Reads::along(ir::Source array, ir::IndexSet indices, std::size_t lowest,
                        frontend::Span span) {
  ir::Read read{array, {}};
  for (std::size_t index = lowest + out_.program.buffers[array.buffer].rank; index-- > lowest;) {
    Subscript subscript{Subscript::Kind::Broadcast, out_.math.whole(0).node, {}, span};
    ir::Affine& affine = subscript.affine.emplace(ir::Affine{{}, out_.quantity_of(0)});
    if (ir::contains(indices, index)) {
      subscript.node = out_.position(index).node;
      affine.terms.push_back({index, out_.quantity_of(1)});
    }
    read.subscripts.push_back(subscript);
  }
  return element(std::move(read));
}

Number Reads::broadcast(hir::Id id) {
  const hir::Node& node = out_.node(id);
  return value_of(
      out_.elements[id] = along(source(node.operands[0]), node.type.indices, 0, node.site.span),
      node.type.is_complex);
}

ir::NodeId Reads::weights(ir::Buffer::Kind kind, std::size_t axis, frontend::Span span) {
  std::vector<ir::Buffer>& buffers = out_.program.buffers;
  const auto [buffer, is_new] = weights_.try_emplace({kind, axis}, buffers.size());
  if (is_new) buffers.push_back({kind, axis, out_.module.names.axes[axis], 1});
  const std::size_t index = out_.space.of_axis(axis);
  return along({buffer->second}, ir::only(index), index, span);
}

Number Reads::read(hir::Id id) {
  const hir::Node& node = out_.node(id);
  ir::Read made{source(node.operands[0]), {}};
  for (std::size_t i = 1; i < node.operands.size(); ++i)
    made.subscripts.push_back(subscript(node, i, i - 1));
  // Indices and scalars alone are no positions on an axis, so they have one reading.
  if (const ir::Buffer& buffer = out_.program.buffers[node.row()];
      buffer.kind == ir::Buffer::Kind::Axis) {
    const Subscript& at = made.subscripts.front();
    if (!at.affine || (out_.program.graph[at.node].indices & out_.space.axes()) != 0)
      out_.program.axis_lookups.push_back({buffer.which, at.span});
  }
  return value_of(out_.elements[id] = element(std::move(made)), node.type.is_complex);
}

Number Reads::entry(const hir::Node& node) {
  std::vector<Scalar> positions;
  for (std::size_t digits = node.part(); const hir::Id search : node.operands.subspan(1)) {
    Scalar& position = positions.emplace_back(out_[search].real);
    if (digits % 3 != 1)
      position = out_.math.wrapping(digits % 3 == 0 ? ir::Op::Subtract : ir::Op::Add, position,
                                    out_.math.whole(1));
    digits /= 3;
  }
  return entry(node.operands[0], positions, node.site.span);
}

Number Reads::entry(hir::Id table, std::span<const Scalar> positions, frontend::Span span) {
  ir::Read read{source(table), {}};
  for (const Scalar position : positions)
    read.subscripts.push_back({Subscript::Kind::Clamped, position.node, {}, span});
  return value_of(element(std::move(read)), out_.node(table).type.is_complex);
}

/// An axis stands for its positions, and a negative constant counts from the end.
Subscript Reads::subscript(const hir::Node& node, std::size_t i, std::size_t dimension) {
  const hir::Node& written = out_.node(node.operands[i]);
  const frontend::Span span = out_.module.span_of_operand(node, i);
  const hir::Type& type =
      written.is_only_subscript() ? out_.node(written.operands[0]).type : written.type;
  if (type.is_vector() || type.is_complex)
    out_.module.source.fail(ErrorKind::Type, span, "a subscript is one whole number");
  const Scalar given = out_[node.operands[i]].real;
  const ir::Node known = out_.math.node(given);
  if (known.op == ir::Op::Coordinate) {
    Subscript made = as_subscript(out_.position(known.payload), written.op, span);
    made.is_whole_axis = true;
    return made;
  }
  refuse_shifted_coordinate(known, span);
  const std::optional<ir::NodeId> index =
      known.op == ir::Op::Constant ? out_.math.as_index(given) : std::nullopt;
  if (!index || written.is_only_subscript() ||
      static_cast<std::int64_t>(out_.program.graph[*index].payload) >= 0)
    return as_subscript(given, written.op, span);
  Subscript made = as_subscript(
      {out_.math.integers.make(ir::Op::Add, length(node.row(), dimension).node, *index)},
      written.op, span);
  made.is_from_end = true;
  return made;
}

/// Beside u[x], u[x+1] would read as the next point, yet it adds 1 to the coordinate.
void Reads::refuse_shifted_coordinate(const ir::Node& subscript, frontend::Span span) const {
  if (subscript.op != ir::Op::Add && subscript.op != ir::Op::Subtract) return;
  for (const ir::NodeId id : subscript.operands()) {
    const ir::Node& operand = out_.program.graph[id];
    if (operand.op != ir::Op::Coordinate) continue;
    out_.module.source.fail(
        ErrorKind::Type, span,
        fmt::format("this could shift the position along {0} or its coordinate; "
                    "write index({0}) or round({0}) for {0}",
                    out_.space.name_of(operand.payload)));
  }
}

Subscript Reads::as_subscript(Scalar given, hir::Op role, frontend::Span span) {
  const auto fail = [&](const std::string& cause) {
    out_.module.source.fail(ErrorKind::Type, span, cause);
  };
  const ir::Node known = out_.math.node(given);
  if (known.type == ir::Type::Bool) {
    fail(
        "a truth value is no subscript, and there are no masks; write c ? u : 0 to leave elements "
        "out, or c ? u[1] : u[0] to choose one of two");
  }
  const std::optional<ir::NodeId> index = out_.math.as_index(given);
  if (!index && known.op == ir::Op::Constant)
    fail(fmt::format("the subscript {} is not whole", ir::real_value(known.type, known.payload)));
  Subscript made{Subscript::Kind::Computed, index.value_or(given.node), {}, span};
  if (index) made.affine = find_affine(*index);
  if (index) made.reals = out_.reals_in(*index);
  if (given.is_unsigned && role == hir::Op::Wrap) fail("wrap takes no uint64; write u[a[i] % n]");
  if (made.affine && known.op == ir::Op::Position) made.kind = Subscript::Kind::Plain;
  if (role == hir::Op::Wrap) made.kind = Subscript::Kind::Wrapped;
  if (role == hir::Op::Clamp) made.kind = Subscript::Kind::Clamped;
  return made;
}

/// Recognises an Int that is linear in its indices. Factors and the offset may be any uniform
/// values.
std::optional<ir::Affine> Reads::find_affine(ir::NodeId subscript) {
  using ir::NodeId;
  using ir::Op;
  // Locals can double a sum many times over, and a subscript that long may as well be gathered.
  constexpr int kMostVisits = 500;
  ir::Graph& graph = out_.program.graph;
  const auto make = [&](Op op, std::initializer_list<NodeId> in) {
    return graph.add(op, ir::Type::Int, in);
  };
  const NodeId zero = graph.constant(ir::Type::Int, 0);
  NodeId offset = zero;
  std::map<std::size_t, NodeId> factors;
  std::vector<std::pair<NodeId, NodeId>> pending{{subscript, graph.constant(ir::Type::Int, 1)}};
  for (int visits = 0; !pending.empty(); ++visits) {
    if (visits == kMostVisits) return std::nullopt;
    const auto [id, scale] = pending.back();
    pending.pop_back();
    const ir::Node part = graph[id];
    const NodeId a = part.slots.empty() ? id : part.slots.front();
    const NodeId b = part.slots.empty() ? id : part.slots.back();
    if (part.indices == 0) {
      offset = make(Op::Add, {offset, make(Op::Multiply, {scale, id})});
    } else if (part.op == Op::Position) {
      const std::optional<std::size_t> axis = out_.space.axis_of(part.payload);
      if (axis && out_.module.signature.axes[*axis].wraps) return std::nullopt;
      NodeId& factor = factors.try_emplace(part.payload, zero).first->second;
      factor = make(Op::Add, {factor, scale});
    } else if (part.op == Op::Checked) {
      pending.emplace_back(a, scale);
    } else if (part.op == Op::Negate) {
      pending.emplace_back(a, make(Op::Negate, {scale}));
    } else if (part.op == Op::Add || part.op == Op::Subtract) {
      pending.emplace_back(a, scale);
      pending.emplace_back(b, part.op == Op::Add ? scale : make(Op::Negate, {scale}));
    } else if (part.op == Op::Multiply && (graph[a].indices == 0 || graph[b].indices == 0)) {
      const bool leads = graph[a].indices == 0;
      pending.emplace_back(leads ? b : a, make(Op::Multiply, {scale, leads ? a : b}));
    } else {
      return std::nullopt;
    }
  }
  ir::Affine affine{{}, out_.quantity(offset)};
  for (const auto& [index, factor] : factors)
    affine.terms.push_back({index, out_.quantity(factor)});
  return affine;
}

}  // namespace gridjit::passes
