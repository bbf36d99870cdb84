#include "engine/ir/program.hpp"

#include <algorithm>
#include <unordered_set>

namespace gridjit::ir {

std::size_t Program::scope_binding(std::size_t scope, IndexSet indices) const {
  while ((scopes[scope].bound & indices) == 0) {
    const std::optional<std::size_t> parent = scopes[scope].parent;
    if (!parent) break;
    scope = *parent;
  }
  return scope;
}

std::optional<std::size_t> Program::find_variable(std::size_t scope, std::size_t index) const {
  for (const std::size_t variable : scopes[scope_binding(scope, only(index))].variables) {
    if (variables[variable].index == index) return variable;
  }
  return std::nullopt;
}

Recurrence Program::recurrence_of(const Node& loop) const {
  const std::span<const NodeId> in = loop.operands();
  const std::size_t n = in.size() / 3;
  Recurrence parts{in[0], in[2 * n + 1], {}, loops[loop.payload].is_rare};
  for (std::size_t i = 1; i <= n; ++i) parts.state.push_back({in[n + i], in[i], in[2 * n + 1 + i]});
  return parts;
}

Recurrence Program::live_recurrence(const Node& loop) const {
  Recurrence parts = recurrence_of(loop);
  std::erase_if(parts.state,
                [&](const Recurrence::State& state) { return idle.contains(state.carried); });
  return parts;
}

NodeId Program::add_loop(const Recurrence& loop, IndexSet bound) {
  std::vector<NodeId> body{loop.condition};
  for (const Recurrence::State& state : loop.state) body.push_back(state.next);
  const std::size_t size = count_nodes(body, bound) + loop.state.size();
  // A rare loop takes time only to compile, so it should seldom keep a sum from being unrolled.
  loops.push_back({loop.is_rare ? size / 8 : size, loop.is_rare, bound});

  std::vector<NodeId> operands{loop.count};
  for (const Recurrence::State& state : loop.state) operands.push_back(state.first);
  IndexSet free = kVarying;
  for (const NodeId id : operands) free |= graph[id].indices;
  for (const NodeId id : body) free |= graph[id].indices;
  for (const Recurrence::State& state : loop.state) operands.push_back(state.carried);
  operands.insert(operands.end(), body.begin(), body.end());
  return graph.add(Op::Loop, Type::Bool, operands, loops.size() - 1, free & ~bound);
}

NodeId Program::add_total(std::size_t group, Fold fold, std::span<const NodeId> term,
                          IndexSet indices) {
  const std::size_t before = graph.size();
  std::vector operands(term.begin(), term.end());
  if (!groups[group].takes_all_terms)
    std::ranges::copy(reductions[groups[group].reduction].filter, std::back_inserter(operands));
  const NodeId total = graph.add(Op::Reduce, graph[term[0]].type, operands,
                                 pair_of(group, static_cast<std::size_t>(fold)), indices);
  if (graph.size() > before) groups[group].totals.push_back(total);
  return total;
}

std::size_t Program::count_nodes(std::vector<NodeId> roots, IndexSet indices) const {
  std::unordered_set<NodeId> seen;
  std::size_t in_loops = 0;
  while (!roots.empty()) {
    const NodeId id = roots.back();
    roots.pop_back();
    const Node& node = graph[id];
    if ((node.indices & indices) == 0 || !seen.insert(id).second) continue;
    if (node.op == Op::Loop) in_loops += loops[node.payload].size;
    if (node.op != Op::Loop && node.op != Op::Reduce && node.op != Op::Element)
      roots.insert(roots.end(), node.slots.begin(), node.slots.end());
  }
  return seen.size() + in_loops;
}

std::size_t slot_of(std::vector<Parameter>& parameters, const Parameter& parameter) {
  const auto slot =
      static_cast<std::size_t>(std::ranges::find(parameters, parameter) - parameters.begin());
  if (slot == parameters.size()) parameters.push_back(parameter);
  return slot;
}

}  // namespace gridjit::ir
