#include "engine/lower/recurrence.hpp"

#include <algorithm>
#include <array>

namespace gridjit::lower {

using ir::NodeId;
using ir::Op;

Number new_carried(Draft& draft, const StateType& type, ir::IndexSet turn) {
  const auto part = [&](ir::Type of_part) {
    return draft.math.leaf(Op::Carried, of_part, draft.program.graph.size(),
                           turn | ir::kVarying | (type.has_data ? ir::kData : 0));
  };
  Number value = part(type.type);
  value.real.is_unsigned = type.is_unsigned;
  value.real.seems_whole = type.seems_whole;
  if (type.has_twin) value.real.whole = part(ir::Type::Int).node;
  if (type.has_twin && !type.has_excess)
    draft.program.counters.emplace(*value.real.whole, counter_range(type.type));
  if (type.has_excess) value.real.excess = part(ir::Type::F64).node;
  if (type.is_complex) value.imaginary = part(type.type);
  return draft.tape.record({Origin::Kind::Carried}, {}, value);
}

std::vector<Number> add_recurrence(Draft& draft, ir::Recurrence loop, std::span<const Cell> cells) {
  ir::Program& program = draft.program;
  Arithmetic& math = draft.math;
  std::size_t slot = loop.state.size();
  Algebra::Fault fault;
  const auto add_part = [&](Scalar carried, Scalar first, Scalar next) {
    const ir::Type type = math.node(carried).type;
    if (type != ir::Type::Int) {
      loop.state.push_back({carried.node, math.as(type, first), math.as(type, next)});
      if (!carried.whole) return;
    }
    const bool is_twin = carried.whole.has_value();
    const NodeId bits = math.integer(carried).bits;
    if (!carried.excess) {
      loop.state.push_back({bits, math.integer(first).bits, math.integer(next).bits, is_twin});
      return;
    }
    const Integer start = math.integers.with_sign(math.integer(first), carried.is_unsigned);
    const Integer after = math.integers.with_sign(math.integer(next), carried.is_unsigned);
    const NodeId none = math.real(0).node;
    loop.state.push_back({bits, start.bits, after.bits, is_twin});
    loop.state.push_back(
        {*carried.excess, start.excess.value_or(none), after.excess.value_or(none), is_twin});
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
  // It takes time only to compile, so it should seldom keep a short sum from being unrolled.
  if (loop.is_rare) loop.size /= 8;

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
    const auto next_slot = [&](ir::Type type) {
      return math.leaf(Op::Final, type, ir::pair_of(id, slot++),
                       stays_double ? free & ~ir::kData : free);
    };
    Scalar part = next_slot(state.type);
    part.is_unsigned = carried.is_unsigned;
    part.seems_whole = carried.seems_whole;
    if (carried.whole) part.whole = next_slot(ir::Type::Int).node;
    if (carried.excess) part.excess = next_slot(ir::Type::F64).node;
    if (part.whole && !part.excess)
      program.counters.emplace(*part.whole, counter_range(state.type));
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

RareLoop::RareLoop(Draft& draft, std::int64_t turns, Scalar condition)
    : draft_(draft),
      loop_{.turns = draft.math.as(ir::Type::Int, draft.math.whole(turns)),
            .condition = condition.node,
            .is_rare = true} {}

Number RareLoop::carried_like(const Number& value) {
  const std::array parts{value.real, value.imaginary.value_or(value.real)};
  const bool has_data = std::ranges::any_of(
      parts, [&](Scalar part) { return (draft_.math.node(part).indices & ir::kData) != 0; });
  return new_carried(
      draft_, {draft_.math.real_type(parts), has_data, false, value.imaginary.has_value()}, 0);
}

std::vector<Number> RareLoop::close(std::span<const Cell> cells) {
  std::vector<Cell> plain(cells.begin(), cells.end());
  for (Cell& cell : plain) {
    cell.first.fault.reset();
    cell.next.fault.reset();
  }
  std::vector<Number> finals = add_recurrence(draft_, loop_, plain);
  for (Number& value : finals) value.trace = 0;
  return finals;
}

}  // namespace gridjit::lower
