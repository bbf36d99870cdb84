#include "engine/lower/draft.hpp"

#include <unordered_set>

#include "frontend/limits.hpp"

namespace gridjit::lower {

Draft::Draft(const frontend::Source& text, const names::Names& resolved, const Signature& types,
             Findings& so_far)
    : source(text),
      names(resolved),
      signature(types),
      findings(so_far),
      math(program, types),
      tape(resolved.has_derivatives),
      algebra(program.graph, math, tape) {}

std::optional<std::size_t> Draft::axis_of(std::size_t index) const {
  return index < signature.axes.size() ? std::optional(index_of_axis(index)) : std::nullopt;
}

std::string Draft::name_of(std::size_t index) const {
  if (const std::optional<std::size_t> which = axis_of(index)) return names.axes[*which];
  if (ir::contains(dimensions(), index)) return fmt::format("dimension -{}", index + 1);
  return names.indices[index_of_name(index)];
}

ir::Variable Draft::variable_for(std::size_t index, frontend::Span span) const {
  return {ir::contains(dimensions(), index) ? ir::Variable::Kind::Dimension
                                            : ir::Variable::Kind::Inferred,
          index, name_of(index), span, axis_of(index)};
}

Scalar Draft::position(std::size_t index) {
  const ir::IndexSet data = ir::contains(dimensions(), index) ? ir::kData : 0;
  return math.leaf(ir::Op::Position, ir::Type::Int, index, ir::only(index) | ir::kVarying | data);
}

Scalar Draft::position_along(std::size_t axis) {
  numbered |= ir::only(index_of_axis(axis));
  return position(index_of_axis(axis));
}

Scalar Draft::axis(std::size_t which) {
  const Scalar at = position(index_of_axis(which));
  if (signature.axes[which].is_integer) return at;
  return math.leaf(ir::Op::Coordinate, math.working_type(), index_of_axis(which),
                   math.node(at).indices);
}

Number Draft::axis_variable(std::size_t which) {
  return tape.record({.kind = Origin::Kind::Axis, .which = which, .name = names.axes[which]}, {},
                     axis(which));
}

std::optional<std::size_t> Draft::axis_named(const Value& value) const {
  if (value.is_vector() || value.number().imaginary) return std::nullopt;
  const ir::Node& node = math.node(value.number().real);
  return node.is_source() ? axis_of(node.payload) : std::nullopt;
}

Scalar Draft::parameter(ir::Type type, const ir::Parameter& source_of_value) {
  return math.leaf(ir::Op::Parameter, type, ir::slot_of(program.parameters, source_of_value));
}

ir::Quantity Draft::quantity(ir::NodeId uniform) {
  const auto [entry, is_new] = quantities_.try_emplace(uniform, program.quantities.size());
  if (is_new) program.quantities.push_back(uniform);
  return entry->second;
}

ir::Quantity Draft::quantity_of(std::int64_t value) {
  return quantity(program.graph.constant(ir::Type::Int, static_cast<ir::Bits>(value)));
}

void Draft::require_whole(std::span<const ir::NodeId> reals, frontend::Span span) {
  for (const ir::NodeId real : reals) program.must_be_whole.push_back({real, span});
}

std::vector<ir::NodeId> Draft::reals_in(ir::NodeId index) const {
  std::vector<ir::NodeId> reals;
  std::unordered_set<ir::NodeId> seen;
  for (std::vector pending{index}; !pending.empty();) {
    const ir::Node& node = program.graph[pending.back()];
    pending.pop_back();
    for (const ir::NodeId operand : node.operands()) {
      if (!seen.insert(operand).second) continue;
      if (program.graph[operand].type == ir::Type::Int) pending.push_back(operand);
      if (ir::is_real(program.graph[operand].type)) reals.push_back(operand);
    }
  }
  return reals;
}

void Draft::check_size(std::size_t operations) const {
  // The graph and the tape also hold constants and conversions, but count what built-ins expand to.
  if (operations <= frontend::kMaxOperations &&
      std::max(program.graph.size(), tape.size()) <= 4 * frontend::kMaxOperations)
    return;
  refuse(
      "the formula is too large; the limit is 100,000 operations once functions and derivatives "
      "are expanded",
      ErrorKind::Limit);
}

ir::Program Draft::finish() && {
  program.is_fast = signature.math == Math::Fast;
  program.is_single = signature.precision == Precision::Single;
  std::erase_if(program.axis_lookups, [&](const ir::AxisLookup& lookup) {
    return !ir::contains(numbered, index_of_axis(lookup.axis));
  });
  program.takes_detours = algebra.takes_detours || names.has_derivatives;
  std::vector<ir::NodeId> roots = program.quantities;
  for (const ir::WholeNumber& number : program.must_be_whole) roots.push_back(number.real);
  program.quantity_graph = ir::canonical(program.graph, roots);
  auto next = roots.begin();
  for (ir::NodeId& id : program.quantities) id = *next++;
  for (ir::WholeNumber& number : program.must_be_whole) number.real = *next++;
  return std::move(program);
}

}  // namespace gridjit::lower
