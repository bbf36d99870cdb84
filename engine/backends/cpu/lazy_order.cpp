#include "engine/backends/cpu/lazy_order.hpp"

#include <algorithm>

namespace gridjit::cpu {
namespace {

using ir::NodeId;
using ir::Op;

class LazyOrder {
 public:
  explicit LazyOrder(const ir::Graph& graph) : graph_(graph), is_at_hand_(graph.size()) {
    for (const NodeId id : graph.ids()) is_at_hand_[number(id)] = graph[id].arity() == 0;
  }

  bool add_scope(std::span<const NodeId> roots, int depth) {
    constexpr int kMostDepth = 500;
    if (depth > kMostDepth || code.size() > 6 * graph_.size() + 1000) return false;
    const std::vector<NodeId> own = claim_always_needed(roots);
    for (const NodeId id : own) {
      const ir::Node& node = graph_[id];
      for (std::size_t i = 1; node.is_choice() && i < node.arity(); ++i) {
        const bool when = node.condition_for(i);
        if (!is_at_hand_[number(node.slots[i])] &&
            !add_side(node.slots[0], when, node.slots[i], depth))
          return false;
      }
      code.push_back({step::Instruction::Kind::Compute, id});
    }
    for (const NodeId id : own) is_at_hand_[number(id)] = false;
    return true;
  }

  std::vector<step::Instruction> code;

 private:
  /// In the graph's order, so each is computed before any side that could use it.
  std::vector<NodeId> claim_always_needed(std::span<const NodeId> roots) {
    std::vector<NodeId> found;
    for (std::vector pending(roots.begin(), roots.end()); !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (is_at_hand_[number(id)]) continue;
      is_at_hand_[number(id)] = true;
      found.push_back(id);
      const ir::Node& node = graph_[id];
      std::ranges::copy(node.operands().first(node.is_choice() ? 1 : node.arity()),
                        std::back_inserter(pending));
    }
    std::ranges::sort(found);
    return found;
  }

  bool add_side(NodeId condition, bool when, NodeId value, int depth) {
    // A change of sign, as in abs, is harmless and cheaper than a branch.
    if (graph_[value].op == Op::Negate && is_at_hand_[number(graph_[value].slots[0])]) {
      code.push_back({step::Instruction::Kind::Compute, value});
      return true;
    }
    code.push_back({step::Instruction::Kind::Enter, condition, when, {value}});
    if (!add_scope({&value, 1}, depth + 1)) return false;
    code.push_back({step::Instruction::Kind::Leave, condition, when, {value}});
    return true;
  }

  const ir::Graph& graph_;
  std::vector<bool> is_at_hand_;  ///< By node: whether this scope, or one round it, computes it.
};

}  // namespace

std::optional<std::vector<step::Instruction>> order_lazily(const ir::Graph& graph,
                                                           std::span<const NodeId> outputs) {
  LazyOrder order(graph);
  if (!order.add_scope(outputs, 0)) return std::nullopt;
  return std::move(order.code);
}

}  // namespace gridjit::cpu
