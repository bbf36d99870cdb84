#include "engine/ir/program.hpp"

#include <algorithm>
#include <stdexcept>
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

std::size_t Program::child_scope(std::size_t parent, std::size_t reduction) const {
  for (const std::size_t child : scopes[parent].children) {
    if (scopes[child].reduction == reduction) return child;
  }
  throw std::logic_error("gridjit: this reduction has no scope here");
}

std::vector<NodeId> Program::parts_of_fault(const Node& fault) const {
  if (fault.arity() > 0) return {fault.slots.end() - 2, fault.slots.end()};
  if (fault.op != Op::RecurrenceFault) return {};
  std::vector<NodeId> parts;
  const Recurrence& loop = recurrences[fault.payload];
  for (const std::optional<NodeId> part : {loop.condition_fault, loop.body_fault}) {
    if (part) parts.push_back(*part);
  }
  return parts;
}

std::vector<NodeId> Program::needs_of(const Node& node) const {
  if (node.op == Op::Reduce) return reductions[high_of(node.payload)].operands;
  if (node.op == Op::ReductionFault) {
    const std::optional<NodeId> fault = reductions[node.payload].fault;
    return fault ? std::vector{*fault} : std::vector<NodeId>{};
  }
  const bool is_fault = node.op == Op::RecurrenceFault;
  std::vector<NodeId> needs = is_fault ? parts_of_fault(node) : node.slots;
  if (node.op == Op::Element || node.op == Op::ReadFault) {
    const Read& read = reads[node.op == Op::Element ? node.payload / 2 : node.payload];
    for (const Subscript& subscript : read.subscripts) needs.push_back(subscript.node);
  } else if (node.op == Op::Final || is_fault) {
    const Recurrence& loop = recurrences[is_fault ? node.payload : high_of(node.payload)];
    needs.insert(needs.end(), {loop.turns, loop.condition});
    if (!is_fault) needs.push_back(loop.state[low_of(node.payload)].carried);
    for (const Recurrence::State& state : loop.state) {
      if (!state.is_idle) needs.push_back(state.carried);
    }
  }
  return needs;
}

std::size_t Program::count_nodes(std::vector<NodeId> roots, IndexSet indices) const {
  std::unordered_set<NodeId> seen;
  std::unordered_set<std::size_t> loops;
  std::size_t in_loops = 0;
  while (!roots.empty()) {
    const NodeId id = roots.back();
    roots.pop_back();
    const Node& node = graph[id];
    if ((node.indices & indices) == 0 || !seen.insert(id).second) continue;
    if (node.op == Op::Final && loops.insert(high_of(node.payload)).second)
      in_loops += recurrences[high_of(node.payload)].size;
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
