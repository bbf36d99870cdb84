#include "engine/lower/affine.hpp"

#include <map>
#include <utility>

namespace gridjit::lower {

std::optional<ir::Affine> find_affine(Draft& draft, ir::NodeId node) {
  using ir::NodeId;
  using ir::Op;
  // Locals can double a sum many times over, and a subscript that long may as well be gathered.
  constexpr int kMostVisits = 500;
  ir::Graph& graph = draft.program.graph;
  const auto make = [&](Op op, std::initializer_list<NodeId> in) {
    return graph.add(op, ir::Type::Int, in);
  };
  const NodeId zero = graph.constant(ir::Type::Int, 0);
  NodeId offset = zero;
  std::map<std::size_t, NodeId> factors;
  std::vector<std::pair<NodeId, NodeId>> pending{{node, graph.constant(ir::Type::Int, 1)}};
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
      const std::optional<std::size_t> axis = draft.axis_of(part.payload);
      if (axis && draft.signature.axes[*axis].wraps) return std::nullopt;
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
  ir::Affine affine{{}, draft.quantity(offset)};
  for (const auto& [index, factor] : factors)
    affine.terms.push_back({index, draft.quantity(factor)});
  return affine;
}

}  // namespace gridjit::lower
