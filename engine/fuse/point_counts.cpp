#include "engine/fuse/point_counts.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <set>

#include "engine/ir/loop.hpp"

namespace gridjit::fuse {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Type;

bool counts_down(const ir::Node& node) {
  return node.op == Op::Repeat && ir::loop_of(node).count != ir::Loop::kTurns;
}

bool has_scalar_count(const ir::Graph& graph, const ir::Node& node) {
  return node.op == Op::Repeat && graph[node.slots[ir::Loop::kTurns]].op != Op::Constant;
}

/// Those that a condition may have if it is to change the loop's count.
ir::IndexSet room_of(const ir::Node& repeat) { return counts_down(repeat) ? repeat.indices : 0; }

/// Backward data flow: a node is needed where one of its users is, on that user's side of a choice.
/// So in `a ? f(n) : b ? 2*f(n) : 0`, the loop is needed where `a or not a and b`. Unlike a host's
/// function, a loop may run where it is not needed. So it is never copied, and a condition is left
/// out if it depends on such a loop, or has indices that would keep the loop from being hoisted.
class LoopNeeds {
 public:
  /// `follows` tells, by node, whether it is a loop in question or depends on one.
  LoopNeeds(ir::Graph& graph, std::vector<bool> follows)
      : graph_(graph), follows_(std::move(follows)), always_(graph.constant(Type::Bool, 1)) {}

  /// Finds the needs of the loops that have room for just these `indices`.
  void find(std::span<const NodeId> roots, ir::IndexSet indices) {
    std::vector<std::optional<NodeId>> needs(follows_.size());
    for (const NodeId root : roots) needs[number(root)] = always_;
    for (std::size_t n = needs.size(); n-- > 0;) {
      const std::optional<NodeId> need = needs[n];
      if (!need || !follows_[n]) continue;
      const ir::Node node = graph_[static_cast<NodeId>(n)];
      if (node.op == Op::Repeat && room_of(node) == indices)
        widen(by_run_[ir::run_of(node)], *need);
      const bool decides = node.is_choice() && !follows_[number(node.slots[0])] &&
                           ir::is_subset(graph_[node.slots[0]].indices, indices);
      for (std::size_t i = 0; i < node.arity(); ++i) {
        if (!follows_[number(node.slots[i])]) continue;
        widen(needs[number(node.slots[i])],
              decides ? narrowed(*need, node.slots[0], node.condition_for(i)) : *need);
      }
    }
  }

  /// Nothing if it is needed everywhere or nowhere.
  [[nodiscard]] std::optional<NodeId> of(const ir::Node& repeat) const {
    const auto found = by_run_.find(ir::run_of(repeat));
    return found == by_run_.end() || found->second == always_ ? std::nullopt : found->second;
  }

 private:
  NodeId narrowed(NodeId need, NodeId condition, bool when) {
    const NodeId holds = when ? condition : graph_.add(Op::Xor, Type::Bool, {condition, always_});
    return need == always_ ? holds : graph_.add(Op::And, Type::Bool, {need, holds});
  }

  void widen(std::optional<NodeId>& need, NodeId more) {
    if (!need || more == always_) {
      need = more;
    } else if (need != always_ && need != more) {
      need = graph_.add(Op::Or, Type::Bool, {*need, more});
    }
  }

  ir::Graph& graph_;
  std::vector<bool> follows_;
  NodeId always_;
  std::map<ir::Run, std::optional<NodeId>> by_run_;
};

template <class Predicate>
void skip_where_unneeded(ir::Graph& graph, std::span<NodeId> roots, const Predicate& is_chosen) {
  std::vector<bool> follows(graph.size());
  std::set<ir::IndexSet> rooms;
  for (const NodeId id : graph.ids()) {
    const ir::Node& node = graph[id];
    if (is_chosen(node)) rooms.insert(room_of(node));
    follows[number(id)] =
        is_chosen(node) ||
        std::ranges::any_of(node.slots, [&](NodeId in) -> bool { return follows[number(in)]; });
  }
  if (rooms.empty()) return;
  LoopNeeds needs(graph, std::move(follows));
  for (const ir::IndexSet indices : rooms) needs.find(roots, indices);
  const NodeId zero = graph.constant(Type::Int, 0);
  ir::rewrite(graph, roots, [&](NodeId id, ir::Node& node) {
    if (const std::optional<NodeId> need = is_chosen(node) ? needs.of(graph[id]) : std::nullopt) {
      NodeId& count = node.slots[ir::loop_of(node).count];
      count = graph.add(Op::Select, Type::Int, {*need, count, zero});
    }
    return graph.add(node);
  });
}

}  // namespace

ir::Recurrence with_countdown(StepBuilder& step, ir::Recurrence loop) {
  const NodeId left = step.graph.add(Op::Carried, Type::Int, {}, step.graph.size(), ir::kVarying);
  loop.state.push_back({left, loop.count, step.apply(Op::Subtract, left, step.whole(1))});
  loop.condition = step.apply(Op::And, step.apply(Op::Less, step.whole(0), left), loop.condition);
  loop.count = step.whole(std::numeric_limits<std::int64_t>::max());
  return loop;
}

void skip_unneeded_loops(ir::Graph& graph, std::span<NodeId> roots) {
  skip_where_unneeded(graph, roots, counts_down);
  skip_where_unneeded(graph, roots,
                      [&](const ir::Node& node) { return has_scalar_count(graph, node); });
}

}  // namespace gridjit::fuse
