// A loop of a step. Its body is a graph of its own, so to the planner it is one costly operation.
#pragma once

#include <algorithm>
#include <memory>
#include <unordered_set>
#include <vector>

#include "engine/ir/functions.hpp"
#include "engine/ir/graph.hpp"

namespace gridjit::ir {

/// A Repeat node's operands are a guard as a Native has, the most iterations, which is uniform, the
/// first state, and what else the body uses. In the body, a Carried's payload is a place among
/// them. Where the condition fails the body keeps the state, so lanes that are done may go on with
/// others. A count that differs from point to point is the first value of a countdown in the state.
struct Loop : std::enable_shared_from_this<Loop> {
  static constexpr std::size_t kGuard = 0;
  static constexpr std::size_t kTurns = 1;
  static constexpr std::size_t kFirstState = 2;

  /// A Repeat's payload is the address of one.
  struct Exit {
    const Loop* loop;
    std::size_t slot;
  };

  Graph body;
  std::vector<NodeId> outputs;  ///< The next state, and lastly the condition.
  std::vector<Exit> exits;      ///< By value of the state.
  std::size_t count = kTurns;   ///< The operand that has the count.
  bool calls_natives = false;
  bool is_rare = false;  ///< As its Recurrence is.
  double cost = 0;       ///< Of a run of typical length.
};

inline const Loop::Exit& exit_of(const Node& repeat) {
  return *reinterpret_cast<const Loop::Exit*>(repeat.payload);
}
inline const Loop& loop_of(const Node& repeat) { return *exit_of(repeat).loop; }

/// Nodes that share this take their values from one run: of a loop, or of a routine that has two
/// results.
using Run = std::pair<const void*, std::vector<NodeId>>;
inline Run run_of(const Node& node) {
  if (node.op == Op::Call) return {&callee(node), node.slots};
  return {&loop_of(node), node.slots};
}

/// Also those in the bodies of its loops.
template <class Visit>
void for_each_node(const Graph& graph, const Visit& visit, bool enters_rare = true) {
  std::unordered_set<const Loop*> seen;
  for (std::vector pending{&graph}; !pending.empty();) {
    const Graph& next = *pending.back();
    pending.pop_back();
    for (std::size_t n = 0; n < next.size(); ++n) {
      const Node& node = next[static_cast<NodeId>(n)];
      visit(node);
      if (node.op == Op::Repeat && (enters_rare || !loop_of(node).is_rare) &&
          seen.insert(&loop_of(node)).second)
        pending.push_back(&loop_of(node).body);
    }
  }
}

}  // namespace gridjit::ir
