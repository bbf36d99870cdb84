#include "engine/lower/insert_checks.hpp"

#include <algorithm>
#include <vector>

namespace gridjit::lower {
namespace {

using ir::NodeId;
using ir::Op;

class CheckInserter {
 public:
  explicit CheckInserter(Draft& draft)
      : draft_(draft), program_(draft.program), algebra_(draft.algebra) {}

  void run() {
    // A leaf comes after the nodes that it stands for, as any node does after its operands.
    for (const NodeId id : program_.graph.ids()) faults_.push_back(fault_of(program_.graph[id]));
    for (ir::Assignment& assignment : program_.assignments) {
      assignment.fault = algebra_.worse(assignment.fault, worst_of(assignment.stores));
      for (const ir::Place& place : assignment.left) {
        if (place.constant)
          assignment.fault = algebra_.worse(assignment.fault, of_quantity(*place.constant));
      }
    }
  }

 private:
  using Fault = Algebra::Fault;

  [[nodiscard]] Fault of(NodeId id) const { return faults_[number(id)]; }
  [[nodiscard]] Fault of_quantity(ir::Quantity q) const { return of(program_.quantities[q]); }

  Fault worst_of(std::span<const NodeId> nodes) {
    Fault worst;
    for (const NodeId id : nodes) worst = algebra_.worse(worst, of(id));
    return worst;
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): adding nodes moves the graph's own.
  Fault fault_of(const ir::Node node) {
    if (node.op == Op::Reduce) return of_reduction(node);
    if (node.op == Op::Final) return of_recurrence(node);
    if (node.op == Op::Element) return worst_of(program_.needs_of(node));
    if (node.op == Op::Checked) {
      const NodeId code = draft_.math.integers.constant(ir::kFirstCheckFault +
                                                        static_cast<std::int64_t>(node.payload));
      return algebra_.worse(worst_of(node.operands()), algebra_.choose({node.slots[1]}, code, {}));
    }
    if (!node.is_choice()) return worst_of(node.operands());
    std::array<Fault, 2> by_condition;
    for (std::size_t i = 1; i < node.arity(); ++i)
      by_condition.at(node.condition_for(i) ? 1 : 0) = of(node.slots[i]);
    return algebra_.worse(of(node.slots[0]),
                          algebra_.choose({node.slots[0]}, by_condition[1], by_condition[0]));
  }

  Fault of_reduction(const ir::Node& node) {
    const std::size_t id = ir::high_of(node.payload);
    ir::Reduction& reduction = program_.reductions[id];
    const ir::FoldOf fold = *std::prev(std::ranges::upper_bound(
        reduction.folds, ir::low_of(node.payload), {}, &ir::FoldOf::first));
    Fault fault;
    if (const Fault of_term =
            worst_of(std::span(reduction.operands).subspan(fold.first, ir::width_of(fold.fold)))) {
      reduction.fault = algebra_.worse(reduction.fault, of_term);
      fault = draft_.math.leaf(Op::ReductionFault, ir::Type::Int, id, reduction.free).node;
    }
    for (const ir::Reduction::Index& index : reduction.indices) {
      if (!index.range) continue;
      for (const ir::Quantity bound : *index.range)
        fault = algebra_.worse(fault, of_quantity(bound));
    }
    return fault;
  }

  Fault of_recurrence(const ir::Node& node) {
    const std::size_t id = ir::high_of(node.payload);
    const auto [entry, is_new] = loop_faults_.try_emplace(id);
    if (!is_new) return entry->second;
    ir::Recurrence& loop = program_.recurrences[id];
    Fault before = of(loop.turns);
    Fault of_body;
    for (const ir::Recurrence::State& state : loop.state) {
      if (state.is_idle) continue;
      before = algebra_.worse(before, of(state.first));
      of_body = algebra_.worse(of_body, of(state.next));
    }
    if (!of_body && !of(loop.condition)) return entry->second = before;
    loop.body_fault = algebra_.worse(loop.body_fault, of_body);
    loop.condition_fault = algebra_.worse(loop.condition_fault, of(loop.condition));
    return entry->second = algebra_.worse(
               before, draft_.math.leaf(Op::RecurrenceFault, ir::Type::Int, id, node.indices).node);
  }

  Draft& draft_;
  ir::Program& program_;
  Algebra& algebra_;
  std::vector<Fault> faults_;                 ///< By node.
  std::map<std::size_t, Fault> loop_faults_;  ///< By recurrence.
};

}  // namespace

void insert_checks(Draft& draft) {
  if (!draft.program.checks.empty()) CheckInserter(draft).run();
}

void prepare_proof(Draft& draft) {
  ir::Program& program = draft.program;
  if (program.assumptions.empty()) return;
  std::vector<bool> is_given;
  for (const NodeId id : program.graph.ids()) {
    const ir::Node& node = program.graph[id];
    is_given.push_back(
        node.indices == 0 &&
        (node.op != Op::Parameter || program.parameters[node.payload].is_given()) &&
        std::ranges::all_of(node.slots, [&](NodeId in) { return is_given[number(in)]; }));
  }
  // The analysis itself must see the operations that may wrap, and takes the rest as values.
  const auto note = [&](NodeId id) -> std::optional<ir::Interval> {
    const ir::Node& node = program.graph[id];
    const bool may_wrap = node.op >= Op::Negate && node.op <= Op::Multiply;
    if (!is_given[number(id)] || may_wrap || node.op == Op::Constant) return std::nullopt;
    program.given_nodes.emplace(id, draft.quantity(id));
    return ir::kAnyInt;
  };
  ir::Intervals intervals(program, {note});
  for (const ir::Assumption& assumption : program.assumptions) intervals.unwrapped(assumption.node);
}

}  // namespace gridjit::lower
