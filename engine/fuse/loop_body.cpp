#include "engine/fuse/loop_body.hpp"

#include <unordered_map>

#include "engine/fuse/guards.hpp"
#include "engine/fuse/point_counts.hpp"
#include "engine/ir/loop.hpp"
#include "engine/step/cost.hpp"

namespace gridjit::fuse {
namespace {

using ir::Loop;
using ir::NodeId;
using ir::Op;

class BodyCutter {
 public:
  BodyCutter(StepBuilder& step, const ir::Recurrence& recurrence)
      : outer_(step.graph),
        recurrence_(recurrence),
        operands_{outer_.constant(ir::Type::Bool, 1), recurrence.count} {
    for (const ir::Recurrence::State& state : recurrence.state) {
      inside_[state.carried] = give(state.first);
      first_carried_ = std::min(first_carried_, state.carried);
    }
  }

  /// `count` is the operand that has the count.
  std::vector<NodeId> run(std::size_t count) && {
    auto loop = std::make_shared<Loop>();
    loop->count = count;
    NodeId condition = in_body(recurrence_.condition);
    std::vector<NodeId> nexts;
    for (const ir::Recurrence::State& state : recurrence_.state)
      nexts.push_back(in_body(state.next));
    loop->calls_natives =
        std::ranges::any_of(body_.ids(), [&](NodeId id) { return calls_native(body_[id]); });
    if (loop->calls_natives) {
      const NodeId guard = body_.add(Op::Carried, ir::Type::Bool, {}, Loop::kGuard, ir::kVarying);
      condition = body_.add(Op::And, ir::Type::Bool, {guard, condition});
    }
    const bool always_holds = body_[condition].op == Op::Constant && body_[condition].payload != 0;
    for (std::size_t slot = 0; slot < nexts.size(); ++slot) {
      const NodeId kept = as_operand(recurrence_.state[slot].carried);
      loop->outputs.push_back(
          always_holds ? nexts[slot]
                       : body_.add(Op::Select, body_[kept].type, {condition, nexts[slot], kept}));
      loop->exits.push_back({loop.get(), slot});
    }
    loop->outputs.push_back(condition);
    skip_unneeded_loops(body_, loop->outputs);
    guard_natives(body_, loop->outputs);
    // In this order, all of the state is computed before the first select ends its branch.
    loop->body = ir::pruned(body_, loop->outputs);
    loop->is_rare = recurrence_.is_rare;
    // Just enough to earn it a branch.
    constexpr double kCostOfRare = 8;
    loop->cost = loop->is_rare ? kCostOfRare : typical_cost(*loop, always_holds);

    std::vector<NodeId> finals;
    for (const Loop::Exit& exit : loop->exits) {
      finals.push_back(outer_.add(Op::Repeat, outer_[recurrence_.state[exit.slot].first].type,
                                  operands_, reinterpret_cast<std::uintptr_t>(&exit)));
    }
    return finals;
  }

 private:
  /// It decides only how work is shared out, so a guess serves where the count is no constant.
  [[nodiscard]] double typical_cost(const Loop& loop, bool takes_all_turns) const {
    constexpr double kMostCost = 1e12;
    const ir::Node& count = outer_[operands_[loop.count]];
    double iterations = step::kGuessedIterations;
    if (count.op == Op::Constant)
      iterations =
          static_cast<double>(static_cast<std::int64_t>(count.payload)) / (takes_all_turns ? 1 : 4);
    double cost = 1;
    for (const NodeId id : loop.body.operations()) cost += step::cost_of(loop.body[id]);
    return std::clamp(cost * iterations, 1.0, kMostCost);
  }

  NodeId give(NodeId outer) {
    operands_.push_back(outer);
    return body_.add(Op::Carried, outer_[outer].type, {}, operands_.size() - 1, ir::kVarying);
  }

  /// For a node that has been visited.
  NodeId as_operand(NodeId id) {
    if (const std::optional<NodeId> copy = inside_[id]) return *copy;
    if (outer_[id].op == Op::Constant) return body_.constant(outer_[id].type, outer_[id].payload);
    const auto [entry, is_new] = captured_.try_emplace(id);
    if (is_new) entry->second = give(id);
    return entry->second;
  }

  NodeId in_body(NodeId root) {
    const auto is_visited = [&](NodeId id) { return id < first_carried_ || inside_.contains(id); };
    for (std::vector path{root}; !path.empty();) {
      const NodeId id = path.back();
      const ir::Node& node = outer_[id];
      const auto missing = std::ranges::find_if_not(node.slots, is_visited);
      if (!is_visited(id) && missing != node.slots.end()) {
        path.push_back(*missing);
        continue;
      }
      path.pop_back();
      if (is_visited(id)) continue;
      std::optional<NodeId> copy;
      if (std::ranges::any_of(node.slots, [&](NodeId in) { return inside_[in].has_value(); })) {
        std::vector<NodeId> operands;
        for (const NodeId operand : node.slots) operands.push_back(as_operand(operand));
        copy = body_.add(node.op, node.type, operands, node.payload, ir::kVarying);
      }
      inside_[id] = copy;
    }
    return as_operand(root);
  }

  ir::Graph& outer_;
  const ir::Recurrence& recurrence_;
  ir::Graph body_;
  std::vector<NodeId> operands_;
  NodeId first_carried_{~0U};  ///< No earlier node depends on the state.
  /// By node that has been visited: its copy, if it depends on the state.
  std::unordered_map<NodeId, std::optional<NodeId>> inside_;
  std::unordered_map<NodeId, NodeId> captured_;
};

}  // namespace

std::vector<NodeId> close_loop(StepBuilder& step, const ir::Recurrence& loop) {
  if (step.graph[loop.count].indices == 0) return BodyCutter(step, loop).run(Loop::kTurns);
  const ir::Recurrence counting = with_countdown(step, loop);
  std::vector<NodeId> finals =
      BodyCutter(step, counting).run(Loop::kFirstState + loop.state.size());
  finals.pop_back();
  return finals;
}

}  // namespace gridjit::fuse
