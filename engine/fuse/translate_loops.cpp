// The part of Translator for loops, and for the long reductions that their state enters.

#include <gridjit/error.hpp>

#include <set>
#include <unordered_set>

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
  if (const ir::Node& whole = program_.graph[project.slots[0]]; runs_as_steps(whole)) {
    const std::pair key(context.scope, project.slots[0]);
    if (!cutting_.loops.contains(key)) cutting_.loops.emplace(key, add_iterations(whole, context.scope));
    return load_state({.task = cutting_.loops[key], .store = slot}, project.type);
  }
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

/// What an earlier statement of a fused run stores is in no memory that other steps could read.
bool Translator::runs_as_steps(const ir::Node& loop) const {
  return forwarded_ == nullptr && cutting_.structure.stepped.contains(loop.payload);
}

NodeId Translator::load_state(const Access& access, Type type) {
  const NodeId value = step_.load(access, ir::is_real(type) ? DType::Float64 : DType::Int64, 0, {});
  return type == Type::Bool ? step_.apply(Op::NotEqual, value, step_.whole(0)) : step_.convert(value, type);
}

/// Each state is a task of one point that loads the one before, so all iterations share their code.
std::size_t Translator::add_iterations(const ir::Node& node, std::size_t scope) {
  const ir::Recurrence loop = program_.live_recurrence(node);
  const std::size_t count = loop.state.size();
  std::vector<NodeId> firsts;
  std::vector<NodeId> parts{loop.condition};
  std::vector<ir::FoldOf> folds;
  for (const ir::Recurrence::State& state : loop.state) {
    folds.push_back({ir::Fold::Greatest, firsts.size()});  // Of one term, it changes no bit.
    firsts.push_back(state.first);
    parts.insert(parts.end(), {state.next, state.carried});
  }
  Translator start(cutting_, {});
  std::vector tasks{cutting_.passes.add(start.step_.reduce(start.translate(firsts, scope), folds, 0))};
  while (std::ssize(tasks) <= cutting_.structure.stepped.at(node.payload)) {
    for (std::size_t slot = 0; slot < count; ++slot)
      cutting_.state[loop.state[slot].carried] = {.task = tasks.back(), .store = slot};
    Translator iteration(cutting_, {});
    const std::vector<NodeId> made = iteration.translate(parts, scope);
    std::vector<NodeId> nexts(count);
    for (std::size_t slot = 0; slot < count; ++slot)
      nexts[slot] = iteration.step_.select(made[0], made[2 * slot + 1], made[2 * slot + 2]);
    tasks.push_back(cutting_.passes.add(iteration.step_.reduce(nexts, folds, 0)));
    std::erase_if(cutting_.reductions, [&](const auto& entry) {
      return program_.loops[node.payload].reductions.contains(program_.scopes[entry.first.first].reduction);
    });
  }
  for (const ir::Recurrence::State& state : loop.state) cutting_.state.erase(state.carried);
  // Asked for in order, they run one after another and not by a deep recursion.
  std::vector<std::size_t>& needs = cutting_.passes.tasks[tasks.back()].needs;
  std::set<std::size_t> in_order(tasks.begin(), tasks.end() - 1);
  in_order.insert(needs.begin(), needs.end());
  needs.assign(in_order.begin(), in_order.end());
  return tasks.back();
}

bool Translator::is_in_loop(const ir::Reduction& reduction, std::vector<NodeId> terms, Context& context) const {
  for (const Context* round = &context; round != nullptr; round = round->parent) {
    if (!round->looped.empty() && (program_.scopes[round->scope].bound & reduction.free) != 0)
      return true;
  }
  for (std::unordered_set<NodeId> seen; !terms.empty();) {
    const NodeId id = terms.back();
    terms.pop_back();
    const ir::Node& node = program_.graph[id];
    if ((node.indices & reduction.loops) == 0 || !seen.insert(id).second) continue;
    if (node.op == Op::Carried && !cutting_.state.contains(id)) return true;
    terms.insert(terms.end(), node.slots.begin(), node.slots.end());
  }
  return false;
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
