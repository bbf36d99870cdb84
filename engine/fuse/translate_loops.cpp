// The part of Translator for loops, and for the long reductions that their state enters.

#include <gridjit/error.hpp>

#include "engine/fuse/translator.hpp"

namespace gridjit::fuse {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Type;

/// What the rounding of `sum`, which is a + b, has lost; as ir::add_exactly.
NodeId lost_in_sum(StepBuilder& step, NodeId a, NodeId b, NodeId sum) {
  const auto minus = [&](NodeId x, NodeId y) { return step.apply(Op::Subtract, x, y); };
  const NodeId taken = minus(sum, a);
  return step.apply(Op::Add, minus(a, minus(sum, taken)), minus(b, taken));
}

}  // namespace

NodeId Translator::new_carried(Type type) {
  return step_.graph.add(Op::Carried, type, {}, step_.graph.size(), ir::kVarying);
}

/// The loop is closed only once a value needs it, so one whose checks have all folded away is not.
NodeId Translator::final_state(const ir::Node& project, Context& context) {
  ir::Recurrence loop = program_.live_recurrence(program_.graph[project.slots[0]]);
  const auto slot = static_cast<std::size_t>(
      std::ranges::find(loop.state, program_.carried_of(project), &ir::Recurrence::State::carried) -
      loop.state.begin());
  std::vector<NodeId>& finals = context.tuples[project.slots[0]];
  if (!finals.empty()) return finals[slot];
  const auto done = [&](NodeId& id) {
    id = binding(context, program_.graph[id].indices).done.at(id);
  };
  done(loop.count);
  done(loop.condition);
  for (auto& [carried, first, next] : loop.state) {
    done(carried);
    done(first);
    done(next);
  }
  if (step_.is_zero(loop.state[slot].first) && step_.is_zero(loop.state[slot].next))
    return loop.state[slot].first;
  return (finals = close_guarded(loop))[slot];
}

bool Translator::is_in_loop(const ir::Reduction& reduction, Context& context) const {
  for (const Context* round = &context; round != nullptr; round = round->parent) {
    if (!round->looped.empty() && (program_.scopes[round->scope].bound & reduction.free) != 0)
      return true;
  }
  return reduction.has_state;
}

/// A turn takes one term. As in a step of its own, the totals are doubles.
std::vector<NodeId> Translator::reduce_in_loop(Context& parent, std::size_t scope,
                                               std::span<const NodeId> operands,
                                               std::span<const ir::FoldOf> folds) {
  using Kind = ir::Parameter::Kind;
  const std::vector<std::size_t>& variables = program_.scopes[scope].variables;
  const NodeId turn = new_carried(Type::Int);
  ir::Recurrence loop{step_.whole(1), step_.graph.constant(Type::Bool, 1)};
  Context context{scope, &parent, {}, std::vector<NodeId>(variables.size())};
  NodeId rest = turn;
  for (std::size_t i = variables.size(); i-- > 0;) {
    if (program_.variables[variables[i]].kind == ir::Variable::Kind::Dimension) {
      throw Error(ErrorKind::Unsupported,
                  "a reduction over the grid cannot stand in a long one that depends on the state "
                  "of a loop; assign it to an array before the loop");
    }
    const NodeId extent = step_.parameter(Type::Int, {Kind::Extent, variables[i]});
    context.looped[i] =
        step_.apply(Op::Add, step_.parameter(Type::Int, {Kind::Lowest, variables[i]}),
                    i == 0 ? rest : step_.apply(Op::Modulo, rest, extent));
    rest = step_.apply(Op::FloorDivide, rest, extent);
    loop.count = step_.apply(Op::Multiply, loop.count, extent);
  }
  std::vector<NodeId> terms;
  std::vector<NodeId> totals;
  for (const NodeId operand : operands) {
    const Type type = ir::is_real(program_.graph[operand].type) ? Type::F64 : Type::Int;
    terms.push_back(step_.convert(translate(operand, context), type));
    totals.push_back(new_carried(type));
    loop.state.push_back({totals.back(), step_.graph.constant(type, 0), {}});
  }
  const NodeId is_first = step_.apply(Op::Equal, turn, step_.whole(0));
  std::map<std::size_t, std::size_t> errors;  // By real sum: the slot of what it has lost.
  for (const auto [fold, first] : folds) {
    const NodeId before = totals[first];
    step_.combine(fold, std::span(totals).subspan(first), std::span(terms).subspan(first));
    if (fold != ir::Fold::Sum || !ir::is_real(step_.graph[before].type)) continue;
    const NodeId error = new_carried(Type::F64);
    errors[first] = loop.state.size();
    loop.state.push_back(
        {error, step_.real(Type::F64, 0),
         step_.apply(Op::Add, error, lost_in_sum(step_, before, terms[first], totals[first]))});
  }
  for (std::size_t i = 0; i < terms.size(); ++i)
    loop.state[i].next = step_.select(is_first, terms[i], totals[i]);
  loop.state.push_back({turn, step_.whole(0), step_.apply(Op::Add, turn, step_.whole(1))});

  std::vector<NodeId> finals = close_guarded(loop);
  for (const auto& [sum, slot] : errors) {
    // An infinite sum has NaN for its error.
    const NodeId counts =
        step_.apply(Op::Less, step_.real(Type::F64, 0), step_.call("abs", finals[slot]));
    finals[sum] =
        step_.select(counts, step_.apply(Op::Add, finals[sum], finals[slot]), finals[sum]);
  }
  finals.resize(operands.size());
  for (std::size_t i = 0; i < finals.size(); ++i)
    finals[i] = step_.convert(finals[i], program_.graph[operands[i]].type);
  return finals;
}

}  // namespace gridjit::fuse
