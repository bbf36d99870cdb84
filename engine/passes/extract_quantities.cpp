// Copies what a call must know before it plans into a small graph of its own: the factors, offsets
// and bounds that ranges depend on, and the scalars that the proof of the program's assumptions
// starts from. In `v[i] = u[k*i + 1]` those are k and 1.
#include <algorithm>
#include <unordered_set>

#include "engine/ir/intervals.hpp"
#include "engine/passes/passes.hpp"

namespace gridjit::passes {
namespace {

void prepare_proof(ir::Program& program) {
  using ir::NodeId;
  std::vector<bool> is_given;
  for (const NodeId id : program.graph.ids()) {
    const ir::Node& node = program.graph[id];
    is_given.push_back(
        node.indices == 0 &&
        (node.op != ir::Op::Parameter || program.parameters[node.payload].is_given()) &&
        std::ranges::all_of(node.slots, [&](NodeId in) { return is_given[number(in)]; }));
  }
  // The analysis itself must see the operations that may wrap, and takes the rest as values.
  const auto note = [&](NodeId id) -> std::optional<ir::Interval> {
    const ir::Node& node = program.graph[id];
    if (!is_given[number(id)] || node.may_wrap() || node.op == ir::Op::Constant)
      return std::nullopt;
    program.given_nodes.emplace(id, program.quantities.size());
    program.quantities.push_back(id);
    return ir::kAnyInt;
  };
  ir::Intervals intervals(program, {note});
  for (const ir::Assumption& assumption : program.assumptions) intervals.unwrapped(assumption.node);
}

/// A loop whose state enters a reduction may run as steps, if a call knows its count. See
/// fuse::SteppedLoop.
void note_reductions_of(ir::Program& program, const ir::Node& node) {
  const ir::Recurrence loop = program.live_recurrence(node);
  if (loop.state.empty() || program.graph[loop.count].indices != 0) return;
  ir::IndexSet bound = program.loops[node.payload].bound;
  bool enters_reduction = false;
  std::unordered_set<ir::NodeId> seen;
  for (std::vector pending = node.slots; !pending.empty();) {
    const ir::NodeId id = pending.back();
    pending.pop_back();
    const ir::Node& part = program.graph[id];
    if ((part.indices & bound) == 0 || !seen.insert(id).second) continue;
    if (part.op == ir::Op::Loop) bound |= program.loops[part.payload].bound;
    if (part.op == ir::Op::Reduce) {
      program.reductions[program.reduction_of(part)].loop_rows.insert(node.payload);
      enters_reduction = true;
    }
    pending.insert(pending.end(), part.slots.begin(), part.slots.end());
  }
  if (!enters_reduction) return;
  program.loops[node.payload].count = program.quantities.size();
  program.quantities.push_back(loop.count);
}

}  // namespace

void extract_quantities(ir::Program& program) {
  if (!program.assumptions.empty()) prepare_proof(program);
  for (std::size_t n = 0; n < program.graph.size() && !program.reductions.empty(); ++n) {
    const ir::Node& node = program.graph[static_cast<ir::NodeId>(n)];
    if (node.op == ir::Op::Loop) note_reductions_of(program, node);
  }
  std::vector<ir::NodeId> roots = program.quantities;
  for (const ir::WholeNumber& number : program.must_be_whole) roots.push_back(number.real);
  program.quantity_graph = ir::canonical(program.graph, roots);
  auto next = roots.begin();
  for (ir::NodeId& id : program.quantities) id = *next++;
  for (ir::WholeNumber& number : program.must_be_whole) number.real = *next++;
}

}  // namespace gridjit::passes
