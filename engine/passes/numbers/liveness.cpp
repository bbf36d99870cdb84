#include "engine/passes/numbers/liveness.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/ir/intervals.hpp"

namespace gridjit::passes {

std::vector<bool> find_live(const ir::Program& program, std::vector<ir::NodeId> pending,
                            std::optional<ir::Op> ends) {
  std::unordered_multimap<ir::NodeId, ir::Recurrence::State> states;
  for (const ir::NodeId id :
       program.loops.empty() ? std::vector<ir::NodeId>() : program.graph.ids()) {
    if (program.graph[id].op != ir::Op::Loop) continue;
    for (const ir::Recurrence::State& state : program.recurrence_of(program.graph[id]).state)
      states.emplace(state.carried, state);
  }
  std::vector<bool> is_live(program.graph.size());
  while (!pending.empty()) {
    const ir::NodeId id = pending.back();
    pending.pop_back();
    if (is_live[number(id)]) continue;
    is_live[number(id)] = true;
    const ir::Node& node = program.graph[id];
    if (node.op == ends) continue;
    if (node.op == ir::Op::Loop) {
      const ir::Recurrence loop = program.recurrence_of(node);
      pending.insert(pending.end(), {loop.count, loop.condition});
      for (const ir::Recurrence::State& state : loop.state) {
        if (!program.idle.contains(state.carried)) pending.push_back(state.carried);
      }
      continue;
    }
    pending.insert(pending.end(), node.slots.begin(), node.slots.end());
    if (node.op == ir::Op::Project && program.graph[node.slots[0]].op == ir::Op::Loop)
      pending.push_back(program.carried_of(node));
    for (auto [entry, end] = states.equal_range(id); entry != end; ++entry)
      pending.insert(pending.end(), {entry->second.first, entry->second.next});
  }
  return is_live;
}

std::vector<ir::NodeId> stores_of(const ir::Program& program) {
  std::vector<ir::NodeId> stores;
  for (const ir::Assignment& assignment : program.assignments)
    std::ranges::copy(assignment.stores, std::back_inserter(stores));
  return stores;
}

void drop_unused(ir::Program& program) {
  if (program.idle.empty() && program.assumptions.empty() && program.groups.empty()) return;
  std::vector<ir::NodeId> roots = stores_of(program);
  std::ranges::copy(program.quantities, std::back_inserter(roots));
  const std::vector<bool> is_live = find_live(program, std::move(roots));
  std::erase_if(program.idle, [&](ir::NodeId id) { return is_live[number(id)]; });
  for (ir::FoldGroup& group : program.groups)
    std::erase_if(group.totals, [&](ir::NodeId id) { return !is_live[number(id)]; });
  // A narrower assumption may have chosen how a real is computed, so it stays.
  std::erase_if(program.assumptions, [&](const ir::Assumption& assumption) {
    return !is_live[number(assumption.node)] && assumption.within.covers(ir::kAnyInt);
  });
}

}  // namespace gridjit::passes
