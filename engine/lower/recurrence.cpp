#include "engine/lower/recurrence.hpp"

namespace gridjit::lower {

using ir::NodeId;
using ir::Op;

Number new_carried(Draft& draft, const StateType& type, ir::IndexSet turn) {
  const auto part = [&] {
    return draft.math.leaf(Op::Carried, type.type, draft.program.graph.size(),
                           turn | ir::kVarying | (type.has_data ? ir::kData : 0));
  };
  Number value = part();
  value.real.is_unsigned = type.is_unsigned;
  if (type.is_complex) value.imaginary = part();
  return draft.tape.record({Origin::Kind::Carried}, {}, value);
}

std::vector<Number> add_recurrence(Draft& draft, ir::Recurrence loop, std::span<const Cell> cells) {
  ir::Program& program = draft.program;
  Arithmetic& math = draft.math;
  std::size_t slot = loop.state.size();
  Algebra::Fault fault;
  const auto add_part = [&](Scalar carried, Scalar first, Scalar next) {
    const ir::Type type = math.node(carried).type;
    loop.state.push_back({carried.node, math.as(type, first), math.as(type, next)});
  };
  for (const auto& [carried, first, next] : cells) {
    add_part(carried.real, first.real, next.real);
    if (carried.imaginary) {
      add_part(*carried.imaginary, first.imaginary.value_or(math.real(0)),
               next.imaginary.value_or(math.real(0)));
    }
    fault = draft.algebra.worse(fault, first.fault);
    // A condition guards the reads of the body, as a choice guards those of a branch.
    const bool is_guarded = program.graph[loop.condition].op != Op::Constant;
    loop.body_fault = draft.algebra.worse(
        loop.body_fault,
        is_guarded ? draft.algebra.choose({loop.condition}, next.fault, {}) : next.fault);
    draft.tape.feed(carried, first, next);
  }

  std::vector<NodeId> body{loop.condition};
  ir::IndexSet free = ir::kVarying;
  for (const ir::Recurrence::State& state : loop.state) {
    body.push_back(state.next);
    free |= program.graph[state.first].indices;
  }
  for (const NodeId id : body) free |= program.graph[id].indices;
  const ir::IndexSet turn = program.graph[loop.state[0].carried].indices & draft.turns();
  free &= ~turn;
  loop.size = program.count_nodes(body, turn) + loop.state.size();

  const std::size_t id = program.recurrences.size();
  if (loop.condition_fault || loop.body_fault) {
    for (const Algebra::Fault part : {loop.condition_fault, loop.body_fault})
      free |= part ? program.graph[*part].indices & ~turn : 0;
    fault =
        draft.algebra.worse(fault, math.leaf(Op::RecurrenceFault, ir::Type::Int, id, free).node);
  }
  const ir::IndexSet of_condition = program.graph[loop.condition].indices;
  program.recurrences.push_back(std::move(loop));

  const auto final_of = [&](Scalar carried) {
    const ir::Node state = math.node(carried);
    // In single precision, a clock that reads no axis stays double beside state that does.
    const bool stays_double =
        state.type == ir::Type::F64 && ((state.indices | of_condition) & ir::kData) == 0;
    Scalar part = math.leaf(Op::Final, state.type, ir::pair_of(id, slot++),
                            stays_double ? free & ~ir::kData : free);
    part.is_unsigned = carried.is_unsigned;
    return part;
  };
  std::vector<Number> finals;
  for (const Cell& cell : cells) {
    Number value = final_of(cell.carried.real);
    if (cell.carried.imaginary) value.imaginary = final_of(*cell.carried.imaginary);
    value.fault = fault;
    finals.push_back(draft.tape.record({Origin::Kind::Final, id}, {&cell.carried, 1}, value));
  }
  return finals;
}

}  // namespace gridjit::lower
