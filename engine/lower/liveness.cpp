#include "engine/lower/liveness.hpp"

#include <algorithm>
#include <unordered_map>

#include "engine/ir/intervals.hpp"

namespace gridjit::lower {

std::vector<bool> find_live(const ir::Program& program, std::vector<ir::NodeId> pending,
                            std::optional<ir::Op> ends) {
  std::unordered_multimap<ir::NodeId, const ir::Recurrence::State*> states;
  for (const ir::Recurrence& loop : program.recurrences) {
    for (const ir::Recurrence::State& state : loop.state) states.emplace(state.carried, &state);
  }
  std::vector<bool> is_live(program.graph.size());
  while (!pending.empty()) {
    const ir::NodeId id = pending.back();
    pending.pop_back();
    if (is_live[number(id)]) continue;
    is_live[number(id)] = true;
    if (program.graph[id].op == ends) continue;
    std::ranges::copy(program.needs_of(program.graph[id]), std::back_inserter(pending));
    for (auto [entry, end] = states.equal_range(id); entry != end; ++entry)
      pending.insert(pending.end(), {entry->second->first, entry->second->next});
  }
  return is_live;
}

std::vector<ir::NodeId> stores_of(const ir::Program& program) {
  std::vector<ir::NodeId> stores;
  for (const ir::Assignment& assignment : program.assignments)
    std::ranges::copy(assignment.stores, std::back_inserter(stores));
  return stores;
}

void drop_unused_twins(ir::Program& program) {
  if (program.recurrences.empty() && program.assumptions.empty()) return;
  std::vector<ir::NodeId> roots = stores_of(program);
  std::ranges::copy(program.quantities, std::back_inserter(roots));
  for (const ir::Assignment& assignment : program.assignments) {
    if (assignment.fault) roots.push_back(*assignment.fault);
  }
  const std::vector<bool> is_live = find_live(program, std::move(roots));
  for (ir::Recurrence& loop : program.recurrences) {
    for (ir::Recurrence::State& state : loop.state)
      state.is_idle = state.is_idle && !is_live[number(state.carried)];
  }
  // A narrower assumption may have chosen how a real is computed, so it stays.
  std::erase_if(program.assumptions, [&](const ir::Assumption& assumption) {
    return !is_live[number(assumption.node)] && assumption.within.covers(ir::kAnyInt);
  });
}

}  // namespace gridjit::lower
