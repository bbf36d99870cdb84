#include "engine/fuse/guards.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include <gridjit/error.hpp>

#include "engine/ir/loop.hpp"

namespace gridjit::fuse {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Type;

/// What leads to a call gets a copy for each side that uses it, unless a side round that has one.
class Guarder {
 public:
  Guarder(ir::Graph& graph, std::vector<bool> leads_to_call, bool (*chosen)(const ir::Node&),
          const std::function<NodeId(const ir::Node&)>& make)
      : graph_(graph),
        chosen_(chosen),
        make_(make),
        leads_to_call_(std::move(leads_to_call)),
        sides_{{0, graph.constant(Type::Bool, 1)}} {}

  NodeId guard(NodeId root) {
    if (const std::optional<NodeId> known = find(root, 0)) return *known;
    NodeId made = root;
    for (std::vector<Visit> path{{root, 0, graph_[root]}}; !path.empty();) {
      Visit& visit = path.back();
      if (visit.next == visit.copy.arity()) {
        made = finish(visit);
        path.pop_back();
        continue;
      }
      NodeId& operand = visit.copy.slots[visit.next];
      const std::size_t side = leads_to_call_[number(operand)] ? side_of_next(visit) : 0;
      if (const std::optional<NodeId> known = find(operand, side)) {
        operand = *known;
        ++visit.next;
      } else {
        path.push_back({operand, side, graph_[operand]});
      }
    }
    return made;
  }

 private:
  struct Side {
    std::size_t parent;
    NodeId is_taken;
  };

  struct Visit {
    NodeId id;
    std::size_t side;
    ir::Node copy;  ///< Its operands before `next` are guarded already.
    std::size_t next = 0;
  };

  [[nodiscard]] std::optional<NodeId> find(NodeId id, std::size_t side) const {
    if (!leads_to_call_[number(id)]) return id;
    for (;; side = sides_[side].parent) {
      if (const auto found = copies_.find({id, side}); found != copies_.end()) return found->second;
      if (side == 0) return std::nullopt;
    }
  }

  std::size_t side_of_next(const Visit& visit) {
    const ir::Node& node = visit.copy;
    if (visit.next == 0 || !node.is_choice()) return visit.side;
    const bool when = node.condition_for(visit.next);
    const auto [entry, is_new] =
        side_numbers_.try_emplace({visit.side, node.slots[0], when}, sides_.size());
    if (is_new) {
      const NodeId holds =
          when ? node.slots[0]
               : graph_.add(Op::Xor, Type::Bool, {node.slots[0], sides_[0].is_taken});
      sides_.push_back({visit.side, visit.side == 0
                                        ? holds
                                        : graph_.add(Op::And, Type::Bool,
                                                     {sides_[visit.side].is_taken, holds})});
    }
    return entry->second;
  }

  NodeId finish(Visit& visit) {
    constexpr std::size_t kMostCopies = 400'000;
    if (copies_.size() == kMostCopies) {
      throw Error(ErrorKind::Limit,
                  "the formula is too large once each branch has its own calls of native "
                  "functions; the limit is 100,000 operations");
    }
    ir::Node& node = visit.copy;
    if (!chosen_(node)) return copies_[{visit.id, visit.side}] = graph_.add(node);
    node.slots[0] = sides_[visit.side].is_taken;
    return copies_[{visit.id, visit.side}] = make_(node);
  }

  ir::Graph& graph_;
  bool (*chosen_)(const ir::Node&);
  const std::function<NodeId(const ir::Node&)>& make_;
  std::vector<bool> leads_to_call_;  ///< By node of the graph as it was.
  std::vector<Side> sides_;
  std::map<std::tuple<std::size_t, NodeId, bool>, std::size_t> side_numbers_;
  std::map<std::pair<NodeId, std::size_t>, NodeId> copies_;
};

}  // namespace

bool calls_native(const ir::Node& node) {
  return node.op == Op::Native || (node.op == Op::Repeat && ir::loop_of(node).calls_natives);
}

void guard_natives(ir::Graph& graph, std::span<NodeId> roots) {
  guard_each(graph, roots, calls_native, [&](const ir::Node& call) { return graph.add(call); });
}

void guard_each(ir::Graph& graph, std::span<NodeId> roots, bool (*chosen)(const ir::Node&),
                const std::function<NodeId(const ir::Node&)>& make) {
  std::vector<bool> leads_to_call(graph.size());
  for (const NodeId id : graph.ids()) {
    leads_to_call[number(id)] =
        chosen(graph[id]) || std::ranges::any_of(graph[id].operands(), [&](NodeId operand) -> bool {
          return leads_to_call[number(operand)];
        });
  }
  if (std::ranges::count(leads_to_call, true) == 0) return;
  Guarder guarder(graph, std::move(leads_to_call), chosen, make);
  for (NodeId& root : roots) root = guarder.guard(root);
}

}  // namespace gridjit::fuse
