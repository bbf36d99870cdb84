#include "engine/step/branches.hpp"

#include <map>
#include <ranges>
#include <unordered_map>

#include "engine/step/cost.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::step {
namespace {

using ir::NodeId;

constexpr double kCostOfBranch = 8;
constexpr std::size_t kMostNestedSides = 24;

bool is_rare(const ir::Node& condition) {
  return (condition.op == ir::Op::NotEqual && condition.slots[0] == condition.slots[1]) ||
         (condition.op == ir::Op::Or && condition.payload == ir::kSeldom);
}

class Brancher {
 public:
  Brancher(const ir::Graph& graph, std::span<const NodeId> nodes, std::span<const NodeId> outputs)
      : graph_(graph) {
    for (const NodeId id : outputs) use(id, 0);
    for (const NodeId id : nodes | std::views::reverse) {
      runtime::checkpoint();
      const std::size_t own = needs_[id].side;
      sides_[own].cost += cost_of(graph[id]);
      for (std::size_t i = 0; i < graph[id].arity(); ++i) {
        const bool is_chosen =
            graph[id].op == ir::Op::Select && i > 0 && sides_[own].depth < kMostNestedSides;
        use(graph[id].slots[i], is_chosen ? side_of(own, graph[id].slots[0], i == 1) : own);
      }
    }
    for (std::size_t s = sides_.size(); s-- > 1;) sides_[sides_[s].parent].cost += sides_[s].cost;
    for (const NodeId id : nodes | std::views::reverse) {
      std::size_t side = needs_[id].side;
      while (side != 0 && sides_[side].cost < sides_[side].least_cost) side = sides_[side].parent;
      sides_[side].pending.push_back(id);
    }
  }

  std::vector<Instruction> run() && {
    add_pending(0, static_cast<NodeId>(graph_.size()));
    return std::move(code_);
  }

 private:
  /// The nodes that matter only under one more condition than those of its parent.
  struct Side {
    std::size_t parent = 0;
    std::size_t depth = 0;
    double least_cost = kCostOfBranch;  ///< That earns it a branch.
    double cost = 0;
    std::map<std::pair<NodeId, bool>, std::size_t> children{};
    std::vector<NodeId> pending{};  ///< The last is next.
  };

  struct Need {
    std::size_t side = 0;
    std::size_t uses = 0;  ///< That are still to come.
  };

  std::size_t side_of(std::size_t parent, NodeId condition, bool when) {
    const std::size_t side =
        sides_[parent].children.try_emplace({condition, when}, sides_.size()).first->second;
    // A branch that is seldom taken is never mispredicted.
    const bool is_seldom = when && graph_[condition].op == ir::Op::Or && is_rare(graph_[condition]);
    if (side == sides_.size())
      sides_.push_back({parent, sides_[parent].depth + 1, kCostOfBranch / (is_seldom ? 2 : 1)});
    return side;
  }

  /// A node belongs to the innermost side that holds all its uses.
  void use(NodeId id, std::size_t side) {
    Need& need = needs_[id];
    if (need.uses++ == 0) need.side = side;
    while (need.side != side) {
      std::size_t& deeper = sides_[need.side].depth > sides_[side].depth ? need.side : side;
      deeper = sides_[deeper].parent;
    }
  }

  [[nodiscard]] bool has_pending(std::size_t side, NodeId before) const {
    return !sides_[side].pending.empty() && sides_[side].pending.back() < before;
  }

  void add_pending(std::size_t side, NodeId before) {
    while (has_pending(side, before)) {
      runtime::checkpoint();
      const NodeId id = sides_[side].pending.back();
      sides_[side].pending.pop_back();
      if (graph_[id].op == ir::Op::Select) {
        for (const bool when : {true, false}) add_branch(side, id, when);
      }
      code_.push_back({Instruction::Kind::Compute, id});
      for (const NodeId operand : graph_[id].operands()) --needs_[operand].uses;
    }
  }

  void add_branch(std::size_t parent, NodeId select, bool when) {
    const NodeId condition = graph_[select].slots[0];
    const auto side = sides_[parent].children.find({condition, when});
    if (side == sides_[parent].children.end() || !has_pending(side->second, select)) return;
    const std::size_t first = code_.size();
    code_.push_back({Instruction::Kind::Enter, condition, when});
    add_pending(side->second, select);
    code_[first].is_rare = when && is_rare(graph_[condition]);
    for (std::size_t i = first; i < code_.size(); ++i) {
      if (code_[i].kind == Instruction::Kind::Compute && needs_[code_[i].node].uses > 0)
        code_[first].kept.push_back(code_[i].node);
    }
    Instruction leave = code_[first];
    leave.kind = Instruction::Kind::Leave;
    code_.push_back(std::move(leave));
  }

  const ir::Graph& graph_;
  std::vector<Side> sides_{1};
  std::unordered_map<NodeId, Need> needs_;
  std::vector<Instruction> code_;
};

}  // namespace

std::vector<Instruction> order_with_branches(const ir::Graph& graph, std::span<const NodeId> nodes,
                                             std::span<const NodeId> outputs) {
  return Brancher(graph, nodes, outputs).run();
}

}  // namespace gridjit::step
