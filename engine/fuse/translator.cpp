#include "engine/fuse/translator.hpp"

#include <ranges>
#include <set>
#include <unordered_set>
#include <utility>

#include <gridjit/error.hpp>

#include "engine/fuse/fast_math.hpp"
#include "engine/fuse/guards.hpp"
#include "engine/fuse/loop_body.hpp"
#include "engine/fuse/loop_guards.hpp"
#include "engine/ir/intervals.hpp"

namespace gridjit::fuse {

using ir::NodeId;
using ir::Op;
using ir::Type;

namespace {

/// What the rounding of `sum`, which is a + b, has lost; as ir::add_exactly.
NodeId lost_in_sum(StepBuilder& step, NodeId a, NodeId b, NodeId sum) {
  const auto minus = [&](NodeId x, NodeId y) { return step.apply(Op::Subtract, x, y); };
  const NodeId taken = minus(sum, a);
  return step.apply(Op::Add, minus(a, minus(sum, taken)), minus(b, taken));
}

}  // namespace

std::vector<NodeId> Translator::translate(std::span<const NodeId> nodes, std::size_t scope) {
  std::vector<NodeId> translated;
  for (const NodeId id : nodes) translated.push_back(translate(id, context_of(scope)));
  if (!awaited_.empty()) guard_reductions(translated);
  return translated;
}

std::vector<NodeId> Translator::term_of_task(const Folded& reduction,
                                             std::optional<std::size_t> mask) {
  std::vector<NodeId> translated = dense_term(reduction, context_of(reduction.scope));
  if (mask) {
    const NodeId is_taken =
        step_.apply(Op::Less, step_.whole(0),
                    step_.load({.task = mask}, DType::Int64, 0, builder_.plan.tasks[*mask].kept()));
    for (NodeId& id : translated)
      id = step_.select(is_taken, id, step_.graph.constant(step_.graph[id].type, 0));
  }
  if (!awaited_.empty()) guard_reductions(translated);
  return translated;
}

void Translator::forward(const ir::Assignment& assignment, std::vector<NodeId> stores) {
  if (!std::exchange(has_scattered_, false)) last_scatter_.reset();
  forwarded_ = &assignment;
  forwarded_stores_ = std::move(stores);
}

std::size_t Translator::add_with_interior(Task task, const std::function<Task(Translator&)>& make) {
  constexpr std::size_t kMostNodes = 20'000;
  // Translating a loop or a guard again would add their tasks again.
  if (has_interior_ && !builder_.is_point && program_.natives.empty() && builder_.loops.empty() &&
      builder_.stepping == 0 && task.step.graph.size() <= kMostNodes) {
    Translator interior(builder_, task.variables);
    interior.is_interior_ = true;
    task.interior = builder_.plan.add(make(interior));
  }
  return builder_.plan.add(std::move(task));
}

Translator::Context& Translator::context_of(std::size_t scope) {
  const std::optional<std::size_t> parent = program_.scopes[scope].parent;
  return contexts_.try_emplace(scope, Context{scope, parent ? &context_of(*parent) : nullptr})
      .first->second;
}

Translator::Context& Translator::binding(Context& context, ir::IndexSet indices) const {
  Context* found = &context;
  while (found->parent != nullptr && (program_.scopes[found->scope].bound & indices) == 0)
    found = found->parent;
  return *found;
}

Translator::Bound Translator::find(Context& context, std::size_t index) const {
  const Context& owner = binding(context, ir::only(index));
  const std::vector<std::size_t>& variables = program_.scopes[owner.scope].variables;
  std::size_t i = 0;
  while (program_.variables[variables.at(i)].index != index) ++i;
  return {builder_.aliases[variables[i]], owner.unrolled.empty() ? std::nullopt : owner.unrolled[i],
          owner.looped.empty() ? std::nullopt : owner.looped[i]};
}

NodeId Translator::translate(NodeId root, Context& context) {
  // Only subscripts and terms recurse, so this bounds the stack.
  constexpr int kMostDepth = 100;
  if (++builder_.depth > kMostDepth) {
    throw Error(
        ErrorKind::Limit,
        "reductions, loops of them and computed subscripts depend on each other too deeply; the "
        "limit is 100");
  }
  const ir::Graph& graph = program_.graph;
  const auto owner = [&](NodeId id) -> Context& { return binding(context, graph[id].indices); };
  for (std::vector<NodeId> path{root}; !path.empty();) {
    const NodeId id = path.back();
    ir::Node node = graph[id];
    node.slots = inputs_of(node);
    const std::size_t depth = path.size();
    for (const NodeId input : node.slots | std::views::reverse) {
      if (!owner(input).done.contains(input)) path.push_back(input);
    }
    if (path.size() > depth) continue;
    path.pop_back();
    if (owner(id).done.contains(id)) continue;
    for (NodeId& input : node.slots) input = owner(input).done.at(input);
    const NodeId made = translate_node(id, node, owner(id));
    owner(id).done.emplace(id, made);
  }
  --builder_.depth;
  return owner(root).done.at(root);
}

/// A linear subscript is never computed, and a term is computed in a context of its own.
std::vector<NodeId> Translator::inputs_of(const ir::Node& node) const {
  if (node.op == Op::Element || node.op == Op::Reduce || node.op == Op::Place) return {};
  if (node.op == Op::Checked || node.op == Op::InPlaceOf) return {node.slots[0]};
  if (node.op != Op::Loop) return node.slots;
  if (stands_apart(node)) return {node.slots[0]};
  const ir::Recurrence loop = program_.live_recurrence(node);
  std::vector inputs{loop.count};
  for (const ir::Recurrence::State& state : loop.state) inputs.push_back(state.first);
  for (const ir::Recurrence::State& state : loop.state) inputs.push_back(state.carried);
  inputs.push_back(loop.condition);
  for (const ir::Recurrence::State& state : loop.state) inputs.push_back(state.next);
  return inputs;
}

NodeId Translator::translate_node(NodeId id, const ir::Node& node, Context& context) {
  using Kind = ir::Parameter::Kind;
  switch (node.op) {
    case Op::Position:
    case Op::Coordinate: {
      const auto [variable, unrolled, looped] = find(context, node.payload);
      if (looped)
        return node.op == Op::Position ? *looped : coordinate_of(variable, *looped, node.type);
      if (!unrolled) return step_.source(node.op, node.type, variable);
      const auto at = static_cast<std::size_t>(*unrolled);
      if (node.op == Op::Position)
        return step_.parameter(node.type, {Kind::Position, variable, at});
      return step_.convert(step_.parameter(Type::F64, {Kind::Coordinate, variable, at}), node.type);
    }
    case Op::Extent:
    case Op::Lowest: {
      const std::size_t scope = program_.child_scope(context.scope, ir::high_of(node.payload));
      return step_.parameter(node.type,
                             {node.op == Op::Extent ? Kind::Extent : Kind::Lowest,
                              find(context_of(scope), ir::low_of(node.payload)).variable});
    }
    case Op::IsEmpty:
      return step_.graph.constant(
          Type::Bool, is_empty(program_.child_scope(context.scope, node.payload)) ? 1 : 0);
    case Op::Element: return element(node, context);
    case Op::Place:
      return safe_subscript(program_.graph[program_.graph[id].slots[0]].payload / 2, node.payload,
                            context);
    case Op::Reduce:
      if (!context.tuples.contains(id)) reduce(context, ir::high_of(node.payload));
      return context.tuples.at(id)[0];
    case Op::Project: {
      const ir::Node& project = program_.graph[id];
      if (program_.graph[project.slots[0]].op == Op::Loop) return final_state(project, context);
      return context.tuples.at(project.slots[0])[node.payload];
    }
    case Op::Carried:
      return builder_.state.contains(id) ? load_state(builder_.state[id], node.type)
                                         : new_carried(node.type);
    case Op::Loop:  // Its Projects do the work.
    case Op::Checked:
    case Op::InPlaceOf: return node.slots[0];
    case Op::Select: return step_.select(node.slots[0], node.slots[1], node.slots[2]);
    default: return step_.graph.add(node.op, node.type, node.operands(), node.payload);
  }
}

bool Translator::is_empty(std::size_t scope) const {
  return std::ranges::any_of(program_.scopes[scope].variables, [&](std::size_t v) {
    return builder_.structure.short_extents[v] == 0;
  });
}

void Translator::reduce(Context& context, std::size_t group) {
  const ir::FoldGroup& found = program_.groups[group];
  Folded folded{program_.child_scope(context.scope, found.reduction), {}, {}, group};
  std::span<const NodeId> filter;
  for (const NodeId total : found.totals) {
    const ir::Node& node = program_.graph[total];
    const std::size_t width = ir::width_of(ir::fold_of(node));
    folded.folds.push_back({ir::fold_of(node), folded.operands.size()});
    std::ranges::copy(node.operands().first(width), std::back_inserter(folded.operands));
    filter = node.operands().subspan(width);
  }
  std::ranges::copy(filter, std::back_inserter(folded.operands));
  if (builder_.settled.contains(found.reduction)) {
    for (const NodeId total : found.totals)
      context.tuples[total].assign(2, step_.graph.constant(program_.graph[total].type, 0));
    return;
  }
  const std::vector<NodeId> results =
      builder_.is_unrolled[folded.scope] ? unroll(context, folded)
      : is_in_loop(program_.reductions[found.reduction], folded.operands, context)
          ? reduce_in_loop(context, folded)
          : load_reduced(context, folded);
  const std::vector<ir::FoldOf>& folds = folded.folds;
  for (std::size_t f = 0; f < folds.size(); ++f) {
    const auto own = std::span(results).subspan(folds[f].first, ir::width_of(folds[f].fold));
    context.tuples[found.totals[f]].assign(own.begin(), own.end());
  }
}

std::vector<NodeId> Translator::unroll(Context& parent, const Folded& folded) {
  const auto& [scope, operands, folds, group, kept] = folded;
  const std::vector<std::size_t>& variables = program_.scopes[scope].variables;
  std::int64_t terms = 1;
  for (const std::size_t v : variables) terms *= builder_.structure.short_extents[v];
  std::vector<std::vector<NodeId>> all;
  const bool is_long = terms > ir::kShortSum && !builder_.is_point;
  std::vector<NodeId> totals;
  for (std::int64_t t = 0; t < terms; ++t) {
    Context context{scope, &parent, std::vector<std::optional<std::int64_t>>(variables.size())};
    for (std::int64_t rest = t, i = std::ssize(variables); i-- > 0;) {
      const std::int64_t extent =
          builder_.structure.short_extents[variables[static_cast<std::size_t>(i)]];
      context.unrolled[static_cast<std::size_t>(i)] = rest % extent;
      rest /= extent;
    }
    const std::vector<NodeId> term = dense_term(folded, context);
    if (is_long) all.push_back(term);
    if (t == 0) totals = term;
    if (t == 0 || is_long) continue;
    for (const auto [fold, first] : folds)
      step_.combine(fold, std::span(totals).subspan(first), std::span(term).subspan(first));
  }
  if (is_long) return step_.fold_freely(std::move(all), folds);
  if (terms > 0) return totals;
  for (const auto [fold, first] : folds) {
    for (std::size_t i = 0; i < ir::width_of(fold); ++i) {
      const Type type = program_.graph[operands[first + i]].type;
      totals.push_back(step_.graph.constant(type, ir::identity_of(fold, type, i)));
    }
  }
  return totals;
}

std::vector<NodeId> Translator::load_reduced(Context& parent, Folded own) {
  const ir::FoldGroup& group = program_.groups[own.group];
  const ir::Reduction& reduction = program_.reductions[group.reduction];
  ir::IndexSet along = reduction.free & ~reduction.loops;
  if (group.takes_all_terms)
    along &=
        ~reduction.bound & ~(reduction.binned_set() & ~program_.graph[own.operands[0]].indices);
  for (std::size_t index = ir::kMostIndices; index-- > 0;) {
    if (ir::contains(along, index)) own.kept.push_back(find(parent, index).variable);
  }
  const auto [entry, is_new] = builder_.reductions.try_emplace({own.scope, own.group});
  std::optional<std::size_t>& task = entry->second;
  if (is_new) task = add_reduction(own, {});
  if (is_new && task && reduction.is_scatter && !group.is_check) {
    has_scattered_ = true;
    if (joins_last_scatter(*task)) task.reset();
  }
  std::vector<NodeId> results;
  for (std::size_t store = 0; store < own.folds.back().first + ir::width_of(own.folds.back().fold);
       ++store) {
    results.push_back(task ? load_result(own, *task, store)
                           : step_.graph.constant(program_.graph[own.operands[store]].type, 0));
  }
  if (!task) return results;
  if (!builder_.plan.tasks[*task].calls_natives) return results;
  for (std::size_t store = 0; store < results.size(); ++store) {
    const std::array given{step_.graph.constant(Type::Bool, 1), results[store]};
    results[store] = step_.graph.add(Op::Awaited, step_.graph[given[1]].type, given,
                                     ir::pair_of(awaited_.size(), store));
  }
  awaited_.push_back(std::move(own));
  return results;
}

std::optional<std::size_t> Translator::add_reduction(const Folded& reduction,
                                                     std::optional<std::size_t> mask) {
  if (const std::optional<std::size_t> sequel = mask ? std::nullopt : add_sequel(reduction))
    return sequel;
  const std::vector<std::size_t>& reduced = program_.scopes[reduction.scope].variables;
  std::vector<std::size_t> variables = reduction.kept;
  variables.insert(variables.end(), reduced.begin(), reduced.end());
  Translator inner(builder_, variables);
  const std::vector<NodeId> terms = inner.term_of_task(reduction, mask);
  if (program_.is_fast && !mask) {
    if (const std::optional<std::size_t> factored =
            factor_reduction(builder_.plan, inner.step_, terms, reduction.folds, reduced.size()))
      return factored;
  }
  if (program_.groups[reduction.group].is_check && inner.step_.is_zero(terms[0]))
    return std::nullopt;
  return inner.add_with_interior(
      inner.step_.reduce(terms, reduction.folds, reduced.size()), [&](Translator& interior) {
        return interior.step_.reduce(interior.term_of_task(reduction, mask), reduction.folds,
                                     reduced.size());
      });
}

NodeId Translator::load_result(const Folded& reduction, std::size_t task, std::size_t store) {
  const Type type = program_.graph[reduction.operands[store]].type;
  return step_.convert(
      step_.load({.task = task, .store = store}, ir::is_real(type) ? DType::Float64 : DType::Int64,
                 0, reduction.kept),
      type);
}

// Guards: a host's function stays out of the reductions and the loops that a point does not take.

/// A long reduction is a step of its own, which knows nothing of the choices round its uses. So if
/// it calls the host, each side of a choice gets a copy with a *mask*: a step before it finds
/// whether any point that shares a result takes that side. `x > 1 ? sum(f(u[j]) for j) : 0` becomes
/// `m = any(x > 1); s = sum(m ? f(u[j]) : 0 for j); x > 1 ? s : 0`.
void Translator::guard_reductions(std::span<NodeId> roots) {
  std::map<std::pair<std::size_t, NodeId>, std::size_t> tasks;
  const auto is_awaited = [](const ir::Node& node) { return node.op == Op::Awaited; };
  guard_each(step_.graph, roots, is_awaited, [&](const ir::Node& node) {
    const NodeId guard = node.slots[0];
    if (step_.graph[guard].op == Op::Constant && !step_.is_zero(guard)) return node.slots[1];
    const Folded& reduction = awaited_[ir::high_of(node.payload)];
    const auto [entry, is_new] = tasks.try_emplace({ir::high_of(node.payload), guard});
    if (is_new) entry->second = add_masked(reduction, guard);
    return load_result(reduction, entry->second, ir::low_of(node.payload));
  });
}

std::size_t Translator::add_masked(const Folded& reduction, NodeId guard) {
  constexpr std::size_t kMostTasks = 100'000;
  Plan& plan = builder_.plan;
  if (plan.tasks.size() > kMostTasks) {
    throw Error(ErrorKind::Limit,
                "the formula has too many reductions once each branch has its own calls of native "
                "functions; the limit is 100,000");
  }
  ir::IndexSet sharing = 0;
  for (std::size_t i = 0; i < step_.variables().size(); ++i) {
    if (std::ranges::count(reduction.kept, step_.variables()[i]) == 0) sharing |= ir::only(i);
  }
  const std::size_t mask = plan.add(
      step_.reduce_part({guard}, {{ir::Fold::Greatest, 0}}, sharing & step_.graph[guard].indices));
  ++builder_.depth;
  const std::size_t masked = add_reduction(reduction, mask).value_or(mask);
  --builder_.depth;
  plan.tasks[mask].follows_mask = plan.tasks[masked].follows_mask = true;
  return masked;
}

std::vector<NodeId> Translator::close_guarded(const ir::Recurrence& loop) {
  return program_.natives.empty() ? close_loop(step_, loop) : close_loop_with_guards(step_, loop);
}

// Loops, and the long reductions that their state enters

NodeId Translator::new_carried(Type type) {
  return step_.graph.add(Op::Carried, type, {}, step_.graph.size(), ir::kVarying);
}

/// The loop is closed only once a value needs it, so one whose checks have all folded away is not.
NodeId Translator::final_state(const ir::Node& project, Context& context) {
  const NodeId id = project.slots[0];
  const ir::Node& node = program_.graph[id];
  const std::vector<ir::Recurrence::State> state = program_.live_recurrence(node).state;
  const auto own =
      std::ranges::find(state, program_.carried_of(project), &ir::Recurrence::State::carried);
  const auto slot = static_cast<std::size_t>(own - state.begin());
  if (stands_apart(node)) {
    const std::pair key(context.scope, id);
    if (!builder_.loops.contains(key)) {
      const std::size_t task = builder_.structure.has_long_reduction[node.payload]
                                   ? add_stepped_loop(node, context.scope)
                                   : add_hoisted_loop(id, context.scope);
      builder_.loops.emplace(key, task);
    }
    return load_state({.task = builder_.loops[key], .store = slot}, project.type);
  }
  std::vector<NodeId>& finals = context.tuples[id];
  if (!finals.empty()) return finals[slot];
  const NodeId first = translate(own->first, context);
  if (step_.is_zero(first) && step_.is_zero(translate(own->next, context))) return first;
  return (finals = close(node, context))[slot];
}

/// Its parts have been translated.
std::vector<NodeId> Translator::close(const ir::Node& node, Context& context) {
  ir::Recurrence loop = program_.live_recurrence(node);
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
  return close_guarded(loop);
}

/// Whether a loop has tasks of its own. It must run at one point. It then either is a SteppedLoop,
/// or is hoisted out of the steps of one, each of which would otherwise run it anew.
bool Translator::stands_apart(const ir::Node& loop) const {
  // What an earlier statement of a fused run stores is in no memory that other steps could read.
  if (forwarded_ != nullptr ||
      !ir::is_subset(loop.indices, ir::kVarying | ir::kData | builder_.stepping))
    return false;
  return builder_.structure.has_long_reduction[loop.payload] ||
         (builder_.stepping != 0 && !program_.loops[loop.payload].is_rare &&
          (loop.indices & builder_.stepping) != hoisted_);
}

std::size_t Translator::add_hoisted_loop(NodeId id, std::size_t scope) {
  Translator own(builder_, {});
  own.hoisted_ = program_.graph[id].indices & builder_.stepping;
  Context& context = own.context_of(scope);
  own.translate(id, context);
  return builder_.plan.add(own.step_.at_one_point(own.close(program_.graph[id], context)));
}

NodeId Translator::load_state(const Access& access, Type type) {
  const NodeId value = step_.load(access, ir::is_real(type) ? DType::Float64 : DType::Int64, 0, {});
  return type == Type::Bool ? step_.apply(Op::NotEqual, value, step_.whole(0))
                            : step_.convert(value, type);
}

std::size_t Translator::add_stepped_loop(const ir::Node& node, std::size_t scope) {
  const ir::Recurrence loop = program_.live_recurrence(node);
  std::vector<NodeId> firsts;
  std::vector<NodeId> parts{loop.count, loop.condition};
  for (const ir::Recurrence::State& state : loop.state) {
    firsts.push_back(state.first);
    parts.insert(parts.end(), {state.next, state.carried});
  }
  Translator start(builder_, {});
  const std::size_t state =
      builder_.plan.add(start.step_.at_one_point(start.translate(firsts, scope)));
  for (std::size_t slot = 0; slot < firsts.size(); ++slot)
    builder_.state[loop.state[slot].carried] = {.task = state, .store = slot};

  const ir::LoopFacts& facts = program_.loops[node.payload];
  const ir::IndexSet outer = std::exchange(builder_.stepping, builder_.stepping | facts.bound);
  Translator iteration(builder_, {});
  StepBuilder& step = iteration.step_;
  const std::vector<NodeId> made = iteration.translate(parts, scope);
  // The host runs the step at least once, so a count of 0 must keep the state too.
  const NodeId goes_on = step.apply(Op::And, step.apply(Op::Less, step.whole(0), made[0]), made[1]);
  std::vector<NodeId> nexts;
  for (std::size_t i = 2; i < made.size(); i += 2)
    nexts.push_back(step.select(goes_on, made[i], made[i + 1]));
  nexts.push_back(goes_on);
  const bool may_end_early = step.graph[made[1]].op != Op::Constant || step.is_zero(made[1]);
  Task task = step.at_one_point(std::move(nexts));

  std::set<std::size_t> varying{state};
  const auto varies = [&](std::size_t id) { return varying.contains(id); };
  for (std::size_t id = state + 1; id < builder_.plan.tasks.size(); ++id) {
    if (std::ranges::any_of(builder_.plan.tasks[id].needs, varies)) varying.insert(id);
  }
  // A check or a derivative of the loop is another loop over the same Carried nodes.
  std::erase_if(builder_.reductions,
                [&](const auto& entry) { return entry.second && varies(*entry.second); });
  std::erase_if(builder_.loops, [&](const auto& entry) { return varies(entry.second); });
  for (const ir::Recurrence::State& each : loop.state) builder_.state.erase(each.carried);
  builder_.stepping = outer;
  if (std::ranges::count(task.needs, state) == 0) task.needs.push_back(state);
  task.loop = {
      facts.count.value_or(0), state, {std::next(varying.begin()), varying.end()}, may_end_early};
  return builder_.plan.add(std::move(task));
}

bool Translator::is_in_loop(const ir::Reduction& reduction, std::vector<NodeId> terms,
                            Context& context) const {
  for (const Context* round = &context; round != nullptr; round = round->parent) {
    for (std::size_t i = 0; i < round->looped.size(); ++i) {
      const std::size_t index =
          program_.variables[program_.scopes[round->scope].variables[i]].index;
      if (round->looped[i] && ir::contains(reduction.free, index)) return true;
    }
  }
  for (std::unordered_set<NodeId> seen; !terms.empty();) {
    const NodeId id = terms.back();
    terms.pop_back();
    const ir::Node& node = program_.graph[id];
    if ((node.indices & reduction.loops) == 0 || !seen.insert(id).second) continue;
    if (node.op == Op::Carried && !builder_.state.contains(id)) return true;
    terms.insert(terms.end(), node.slots.begin(), node.slots.end());
  }
  return false;
}

/// An iteration takes one term. As in a step of its own, the totals are doubles.
std::vector<NodeId> Translator::reduce_in_loop(Context& parent, const Folded& folded) {
  const auto& [scope, operands, folds, group, kept] = folded;
  using Kind = ir::Parameter::Kind;
  const std::vector<std::size_t>& variables = program_.scopes[scope].variables;
  const NodeId iteration = new_carried(Type::Int);
  ir::Recurrence loop{step_.whole(1), step_.graph.constant(Type::Bool, 1)};
  Context context{scope, &parent, {}, std::vector<std::optional<NodeId>>(variables.size())};
  NodeId rest = iteration;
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
  std::vector<NodeId> terms = dense_term(folded, context);
  std::vector<NodeId> totals;
  for (NodeId& term : terms) {
    const Type type = ir::is_real(step_.graph[term].type) ? Type::F64 : Type::Int;
    term = step_.convert(term, type);
    totals.push_back(new_carried(type));
    loop.state.push_back({totals.back(), step_.graph.constant(type, 0), {}});
  }
  const NodeId is_first = step_.apply(Op::Equal, iteration, step_.whole(0));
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
  loop.state.push_back(
      {iteration, step_.whole(0), step_.apply(Op::Add, iteration, step_.whole(1))});

  std::vector<NodeId> finals = close_guarded(loop);
  for (const auto& [sum, slot] : errors) {
    // An infinite sum has NaN for its error.
    const NodeId counts =
        step_.apply(Op::Less, step_.real(Type::F64, 0), step_.call("abs", finals[slot]));
    finals[sum] =
        step_.select(counts, step_.apply(Op::Add, finals[sum], finals[slot]), finals[sum]);
  }
  finals.resize(terms.size());
  for (std::size_t i = 0; i < finals.size(); ++i)
    finals[i] = step_.convert(finals[i], program_.graph[operands[i]].type);
  return finals;
}

// Elements of arrays

NodeId Translator::of_dimension(ir::Parameter::Kind kind, ir::Source source,
                                std::size_t dimension) {
  return step_.parameter(Type::Int, {kind, source.buffer, dimension, source.version});
}

bool Translator::is_linear(std::size_t read, Context& context, bool in_interior) const {
  const std::vector<ir::Subscript>& subscripts = program_.reads[read].subscripts;
  for (std::size_t d = 0; d < subscripts.size(); ++d) {
    const ir::Subscript& subscript = subscripts[d];
    if (subscript.kind == ir::Subscript::Kind::Broadcast) continue;
    const bool is_in_bounds = subscript.kind < ir::Subscript::Kind::Wrapped &&
                              program_.checked_early.contains({read, context.scope, d});
    if (!subscript.affine || !(is_in_bounds || (in_interior && subscript.reals.empty())))
      return false;
    for (const ir::Term& term : subscript.affine->terms) {
      if (find(context, term.index).looped) return false;
    }
  }
  return true;
}

NodeId Translator::element(const ir::Node& node, Context& context) {
  const std::size_t id = node.payload / 2;
  const std::size_t part = node.payload % 2;
  const ir::Read& read = program_.reads[id];
  const ir::Buffer& buffer = program_.buffers[read.source.buffer];
  if (forwarded_ != nullptr && forwarded_->target == read.source) {
    std::size_t component = 0;
    for (std::size_t d = 0; d < buffer.rank; ++d) {
      const ir::Target& place = forwarded_->left[d];
      if (place.holds_components()) component = program_.graph[read.subscripts[d].node].payload;
    }
    return forwarded_stores_[component * ir::parts_of(buffer.dtype) + part];
  }
  if (buffer.is_clock) {
    return step_.parameter(
        node.type, {ir::Parameter::Kind::Clock, read.source.buffer, part, read.source.version});
  }
  if (!buffer.has_memory)
    return coordinate_at(buffer.which, safe_subscript(id, 0, context), node.type);

  if (is_linear(id, context, is_interior_)) return load(read, part, context);
  has_interior_ = has_interior_ || is_linear(id, context, true);
  const DType dtype = ir::part_dtype(buffer.dtype);
  NodeId address = step_.apply(Op::Add, of_dimension(ir::Parameter::Kind::Address, read.source, 0),
                               step_.whole(static_cast<std::int64_t>(part * dtype_size(dtype))));
  for (std::size_t d = 0; d < buffer.rank; ++d) {
    const NodeId stride = of_dimension(ir::Parameter::Kind::Stride, read.source, d);
    address = step_.apply(Op::Add, address,
                          step_.apply(Op::Multiply, safe_subscript(id, d, context), stride));
  }
  return step_.graph.add(Op::Gather, node.type, std::array{address},
                         static_cast<std::uint64_t>(dtype), ir::kVarying);
}

NodeId Translator::load(const ir::Read& read, std::size_t part, Context& context) {
  Access access{read.source};
  std::vector<std::size_t> along;
  for (const ir::Subscript& subscript : read.subscripts) {
    const ir::Affine affine = subscript.affine.value_or(ir::Affine{});
    access.broadcasts = subscript.kind == ir::Subscript::Kind::Broadcast;
    for (const ir::Term& term : affine.terms) {
      const auto [variable, unrolled, looped] = find(context, term.index);
      access.moves.push_back({access.offsets.size(), variable, term.factor, unrolled});
      if (!unrolled) along.push_back(variable);
    }
    access.offsets.push_back(affine.offset);
  }
  return step_.load(access, program_.buffers[read.source.buffer].dtype, part, along);
}

/// In bounds even where it is wrong or goes unused, so that a gather can be computed anywhere.
NodeId Translator::safe_subscript(std::size_t read, std::size_t dimension, Context& context) {
  using Kind = ir::Parameter::Kind;
  const ir::Source source = program_.reads[read].source;
  const ir::Subscript& subscript = program_.reads[read].subscripts[dimension];
  const NodeId given = step_.convert(translate(subscript.node, context), Type::Int);
  if (subscript.kind == ir::Subscript::Kind::Wrapped) {
    const NodeId length = of_dimension(Kind::Length, source, dimension);
    const NodeId from_zero = step_.select(step_.apply(Op::Less, given, length), given,
                                          step_.apply(Op::Subtract, given, length));
    const NodeId near = step_.select(step_.apply(Op::Less, given, step_.whole(0)),
                                     step_.apply(Op::Add, given, length), from_zero);
    if (!builder_.wraps_far) return near;
    // No CPU divides integers in vectors, and a particle seldom leaves by more than a period.
    const NodeId is_far =
        step_.apply(Op::LessEqual, step_.apply(Op::Xor, length, step_.whole(ir::kLeastInt)),
                    step_.apply(Op::Xor, near, step_.whole(ir::kLeastInt)));
    return step_.select(step_.graph.seldom(is_far), step_.apply(Op::Modulo, given, length), near);
  }
  if (subscript.kind != ir::Subscript::Kind::Clamped &&
      program_.checked_early.contains({read, context.scope, dimension}))
    return given;
  const NodeId last =
      step_.apply(Op::Subtract, of_dimension(Kind::ReadableEnd, source, dimension), step_.whole(1));
  if (subscript.kind == ir::Subscript::Kind::Clamped ||
      program_.buffers[source.buffer].kind != ir::Buffer::Kind::Input)
    return step_.clamp(given, of_dimension(Kind::ReadableBegin, source, dimension), last);
  // An input starts at 0, so as unsigned numbers, one comparison finds both ways to miss it.
  const auto as_unsigned = [&](NodeId id) {
    return step_.apply(Op::Xor, id, step_.whole(ir::kLeastInt));
  };
  return step_.select(step_.apply(Op::Less, as_unsigned(given), as_unsigned(last)), given, last);
}

/// At a computed position on the whole axis.
NodeId Translator::coordinate_of(std::size_t variable, NodeId position, Type type) {
  using Kind = ir::Parameter::Kind;
  const std::size_t axis = program_.variables[variable].axis.value_or(0);
  const NodeId subscript =
      step_.apply(Op::Subtract, position, step_.parameter(Type::Int, {Kind::AxisFirst, axis}));
  const auto table = std::ranges::find_if(program_.buffers, [&](const ir::Buffer& buffer) {
    return buffer.kind == ir::Buffer::Kind::Axis && buffer.which == axis && buffer.has_memory;
  });
  if (table == program_.buffers.end())
    return step_.convert(coordinate_at(axis, subscript, Type::F64), type);
  const ir::Source source{static_cast<std::size_t>(table - program_.buffers.begin())};
  const NodeId address = step_.apply(Op::Add, of_dimension(Kind::Address, source, 0),
                                     step_.apply(Op::Multiply, subscript, step_.whole(8)));
  return step_.convert(step_.graph.add(Op::Gather, Type::F64, std::array{address},
                                       static_cast<std::uint64_t>(DType::Float64), ir::kVarying),
                       type);
}

/// AxisDefinition::coordinate.
NodeId Translator::coordinate_at(std::size_t axis, NodeId subscript, Type type) {
  using Kind = ir::Parameter::Kind;
  const NodeId position =
      step_.apply(Op::Add, subscript, step_.parameter(Type::Int, {Kind::AxisFirst, axis}));
  if (type == Type::Int) return position;
  const auto field = [&](Kind kind) { return step_.parameter(Type::F64, {kind, axis}); };
  const NodeId steps =
      step_.apply(Op::Add, step_.convert(position, Type::F64), field(Kind::AxisOffset));
  return step_.select(
      step_.apply(Op::Equal, position, step_.parameter(Type::Int, {Kind::AxisLast, axis})),
      field(Kind::AxisStop),
      step_.apply(Op::Add, step_.apply(Op::Multiply, steps, field(Kind::AxisStep)),
                  field(Kind::AxisStart)));
}

}  // namespace gridjit::fuse
