#include "engine/fuse/translator.hpp"

#include <gridjit/error.hpp>

#include "engine/fuse/fast_math.hpp"

namespace gridjit::fuse {

using ir::NodeId;
using ir::Op;

std::vector<NodeId> Translator::translate(std::span<const NodeId> nodes, std::size_t scope,
                                          std::optional<std::size_t> mask) {
  std::vector<NodeId> translated;
  for (const NodeId id : nodes) translated.push_back(translate(id, context_of(scope)));
  if (mask) {
    const NodeId is_taken = step_.apply(
        Op::Less, step_.whole(0),
        step_.load({.task = mask}, DType::Int64, 0, cutting_.passes.tasks[*mask].kept()));
    for (NodeId& id : translated)
      id = step_.select(is_taken, id, step_.graph.constant(step_.graph[id].type, 0));
  }
  if (!awaited_.empty()) guard_reductions(translated);
  return translated;
}

void Translator::forward(const ir::Assignment& assignment, std::vector<NodeId> stores) {
  forwarded_ = &assignment;
  forwarded_stores_ = std::move(stores);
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
  return {cutting_.aliases[variables[i]],
          owner.unrolled.empty() ? std::nullopt : std::optional(owner.unrolled[i]),
          owner.looped.empty() ? std::nullopt : std::optional(owner.looped[i])};
}

NodeId Translator::translate(NodeId root, Context& context) {
  // Only subscripts and terms recurse, so this bounds the stack.
  constexpr int kMostDepth = 100;
  if (++cutting_.depth > kMostDepth) {
    throw Error(ErrorKind::Limit,
                "reductions and computed subscripts depend on each other too deeply; the "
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
  --cutting_.depth;
  return owner(root).done.at(root);
}

/// A linear subscript is never computed, and a term is computed in a context of its own.
std::vector<NodeId> Translator::inputs_of(const ir::Node& node) const {
  if (node.op == Op::Element || node.op == Op::Reduce) return {};
  if (node.op == Op::Checked || node.op == Op::InPlaceOf) return {node.slots[0]};
  if (node.op != Op::Loop) return node.slots;
  if (runs_as_steps(node)) return {node.slots[0]};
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
      if (looped) return *looped;
      if (!unrolled) return step_.source(node.op, node.type, variable);
      const auto at = static_cast<std::size_t>(*unrolled);
      if (node.op == Op::Position)
        return step_.parameter(node.type, {Kind::Position, variable, at});
      return step_.convert(step_.parameter(ir::Type::F64, {Kind::Coordinate, variable, at}),
                           node.type);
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
          ir::Type::Bool, is_empty(program_.child_scope(context.scope, node.payload)) ? 1 : 0);
    case Op::Element: return element(node, context);
    case Op::Reduce:
      if (!context.tuples.contains(id)) reduce(context, ir::high_of(node.payload));
      return context.tuples.at(id)[0];
    case Op::Project: {
      const ir::Node& project = program_.graph[id];
      if (program_.graph[project.slots[0]].op == Op::Loop) return final_state(project, context);
      return context.tuples.at(project.slots[0])[node.payload];
    }
    case Op::Carried:
      return cutting_.state.contains(id) ? load_state(cutting_.state[id], node.type) : new_carried(node.type);
    case Op::Loop:  // Its Projects do the work.
    case Op::Checked:
    case Op::InPlaceOf: return node.slots[0];
    case Op::Select: return step_.select(node.slots[0], node.slots[1], node.slots[2]);
    default: return step_.graph.add(node.op, node.type, node.operands(), node.payload);
  }
}

bool Translator::is_empty(std::size_t scope) const {
  return std::ranges::any_of(program_.scopes[scope].variables, [&](std::size_t v) {
    return cutting_.structure.short_extents[v] == 0;
  });
}

void Translator::reduce(Context& context, std::size_t group) {
  const ir::FoldGroup& found = program_.groups[group];
  std::vector<NodeId> terms;
  std::vector<ir::FoldOf> folds;
  for (const NodeId total : found.totals) {
    folds.push_back({ir::fold_of(program_.graph[total]), terms.size()});
    std::ranges::copy(program_.graph[total].slots, std::back_inserter(terms));
  }
  const std::size_t scope = program_.child_scope(context.scope, found.reduction);
  const std::vector<NodeId> results = cutting_.is_unrolled[scope]
                                          ? unroll(context, scope, terms, folds)
                                      : is_in_loop(program_.reductions[found.reduction], terms, context)
                                          ? reduce_in_loop(context, scope, terms, folds)
                                          : load_reduced(context, scope, terms, folds, group);
  for (std::size_t f = 0; f < folds.size(); ++f) {
    const auto own = std::span(results).subspan(folds[f].first, ir::width_of(folds[f].fold));
    context.tuples[found.totals[f]].assign(own.begin(), own.end());
  }
}

std::vector<NodeId> Translator::unroll(Context& parent, std::size_t scope,
                                       std::span<const NodeId> operands,
                                       std::span<const ir::FoldOf> folds) {
  const std::vector<std::size_t>& variables = program_.scopes[scope].variables;
  std::int64_t terms = 1;
  for (const std::size_t v : variables) terms *= cutting_.structure.short_extents[v];
  std::vector<NodeId> totals;
  for (std::int64_t t = 0; t < terms; ++t) {
    Context context{scope, &parent, std::vector<std::int64_t>(variables.size())};
    for (std::int64_t rest = t, i = std::ssize(variables); i-- > 0;) {
      const std::int64_t extent =
          cutting_.structure.short_extents[variables[static_cast<std::size_t>(i)]];
      context.unrolled[static_cast<std::size_t>(i)] = rest % extent;
      rest /= extent;
    }
    std::vector<NodeId> term;
    for (const NodeId operand : operands) term.push_back(translate(operand, context));
    if (t == 0) {
      totals = term;
      continue;
    }
    for (const auto [fold, first] : folds)
      step_.combine(fold, std::span(totals).subspan(first), std::span(term).subspan(first));
  }
  if (terms > 0) return totals;
  for (const auto [fold, first] : folds) {
    for (std::size_t i = 0; i < ir::width_of(fold); ++i) {
      const ir::Type type = program_.graph[operands[first + i]].type;
      totals.push_back(step_.graph.constant(type, ir::identity_of(fold, type, i)));
    }
  }
  return totals;
}

std::vector<NodeId> Translator::load_reduced(Context& parent, std::size_t scope,
                                             std::span<const NodeId> operands,
                                             std::span<const ir::FoldOf> folds, std::size_t group) {
  LongReduction own{scope, {operands.begin(), operands.end()}, {folds.begin(), folds.end()}, group};
  for (std::size_t index = ir::kMostIndices; index-- > 0;) {
    if (ir::contains(program_.reductions[program_.scopes[scope].reduction].free, index))
      own.kept.push_back(find(parent, index).variable);
  }
  const auto [entry, is_new] = cutting_.reductions.try_emplace({scope, group});
  std::optional<std::size_t>& task = entry->second;
  if (is_new) task = add_reduction(own, {});
  if (!task) return {step_.whole(0)};
  std::vector<NodeId> results;
  for (std::size_t store = 0; store < operands.size(); ++store)
    results.push_back(load_result(own, *task, store));
  if (!cutting_.passes.tasks[*task].calls_natives) return results;
  for (std::size_t store = 0; store < results.size(); ++store) {
    const std::array given{step_.graph.constant(ir::Type::Bool, 1), results[store]};
    results[store] = step_.graph.add(Op::Awaited, step_.graph[given[1]].type, given,
                                     ir::pair_of(awaited_.size(), store));
  }
  awaited_.push_back(std::move(own));
  return results;
}

std::optional<std::size_t> Translator::add_reduction(const LongReduction& reduction,
                                                     std::optional<std::size_t> mask) {
  const std::vector<std::size_t>& reduced = program_.scopes[reduction.scope].variables;
  std::vector<std::size_t> variables = reduction.kept;
  variables.insert(variables.end(), reduced.begin(), reduced.end());
  Translator inner(cutting_, variables);
  const std::vector<NodeId> terms = inner.translate(reduction.operands, reduction.scope, mask);
  if (program_.is_fast && !mask) {
    if (const std::optional<std::size_t> factored =
            factor_reduction(cutting_.passes, inner.step_, terms, reduction.folds, reduced.size()))
      return factored;
  }
  if (program_.groups[reduction.group].is_check && inner.step_.is_zero(terms[0]))
    return std::nullopt;
  return cutting_.passes.add(inner.step_.reduce(terms, reduction.folds, reduced.size()));
}

NodeId Translator::load_result(const LongReduction& reduction, std::size_t task,
                               std::size_t store) {
  const ir::Type type = program_.graph[reduction.operands[store]].type;
  return step_.convert(
      step_.load({.task = task, .store = store}, ir::is_real(type) ? DType::Float64 : DType::Int64,
                 0, reduction.kept),
      type);
}

}  // namespace gridjit::fuse
