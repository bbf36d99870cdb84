#include "engine/fuse/translator.hpp"

#include <gridjit/error.hpp>

#include "engine/fuse/fast_math.hpp"
#include "engine/ranges/bounds.hpp"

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
  // Only leaves recurse, so this bounds the stack.
  constexpr int kMostDepth = 100;
  if (++cutting_.depth > kMostDepth) {
    throw Error(ErrorKind::Limit,
                "reductions, loops and computed subscripts depend on each other too deeply; the "
                "limit is 100");
  }
  const ir::Graph& graph = program_.graph;
  const auto owner = [&](NodeId id) -> Context& { return binding(context, graph[id].indices); };
  for (std::vector<NodeId> path{root}; !path.empty();) {
    const NodeId id = path.back();
    // The condition of a check belongs to the fault alone.
    const auto operands =
        graph[id].operands().first(graph[id].op == Op::Checked ? 1 : graph[id].arity());
    const auto missing = std::ranges::find_if(
        operands, [&](NodeId operand) { return !owner(operand).done.contains(operand); });
    if (missing != operands.end()) {
      path.push_back(*missing);
      continue;
    }
    path.pop_back();
    if (owner(id).done.contains(id)) continue;
    ir::Node node = graph[id];
    node.slots.resize(operands.size());
    for (NodeId& operand : node.slots) operand = owner(operand).done.at(operand);
    NodeId made{};
    if (node.arity() == 0) {
      made = translate_leaf(node, owner(id));
    } else if (node.op == Op::Checked) {
      made = node.slots[0];
    } else if (node.op == Op::WorseFault) {
      made = worse(node.slots[0], node.slots[1]);
    } else if (node.op == Op::Select) {
      made = step_.select(node.slots[0], node.slots[1], node.slots[2]);
    } else {
      made = step_.graph.add(node.op, node.type, node.operands(), node.payload);
    }
    owner(id).done.emplace(id, made);
  }
  --cutting_.depth;
  return owner(root).done.at(root);
}

NodeId Translator::worse(NodeId a, NodeId b) {
  if (step_.is_zero(a) || step_.is_zero(b)) return step_.is_zero(a) ? b : a;
  return step_.select(step_.apply(Op::Less, a, b), b, a);
}

NodeId Translator::translate_leaf(const ir::Node& node, Context& context) {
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
    case Op::Element: return element(node, context);
    case Op::ReadFault: return read_fault(node.payload, context);
    case Op::Reduce:
      return reduce(context, ir::high_of(node.payload), false)[ir::low_of(node.payload)];
    case Op::ReductionFault: return reduce(context, node.payload, true)[0];
    case Op::Carried: return new_carried(node.type);
    case Op::Final: return final_state(node, context);
    case Op::RecurrenceFault: return recurrence_fault(node.payload, context);
    case Op::TableFault:
      return step_.whole(ranges::kFirstTableFault + static_cast<std::int64_t>(node.payload));
    case Op::DrawMark:
    case Op::ShapeMark: return step_.whole(0);
    default: return step_.graph.add(node.op, node.type, {}, node.payload);
  }
}

const std::vector<NodeId>& Translator::reduce(Context& context, std::size_t reduction,
                                              bool for_fault) {
  std::vector<NodeId>& results = context.reduced[{reduction, for_fault}];
  if (!results.empty()) return results;
  const ir::Reduction& found = program_.reductions[reduction];
  const std::size_t scope = program_.child_scope(context.scope, reduction);
  const bool is_empty = std::ranges::any_of(program_.scopes[scope].variables, [&](std::size_t v) {
    return cutting_.structure.short_extents[v] == 0;
  });
  if (for_fault && is_empty)
    return results = {step_.whole(found.needs_terms ? static_cast<std::int64_t>(scope) : 0)};
  if (for_fault && !found.fault) return results = {step_.whole(0)};
  constexpr ir::FoldOf kWorst{ir::Fold::Greatest, 0};
  const auto operands =
      for_fault && found.fault ? std::span(&*found.fault, 1) : std::span(found.operands);
  const auto folds = for_fault ? std::span(&kWorst, 1) : std::span(found.folds);
  if (cutting_.is_unrolled[scope]) return results = unroll(context, scope, operands, folds);
  return results = is_in_loop(found, context)
                       ? reduce_in_loop(context, scope, operands, folds)
                       : load_reduced(context, scope, operands, folds, for_fault);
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
                                             std::span<const ir::FoldOf> folds, bool for_fault) {
  LongReduction own{
      scope, {operands.begin(), operands.end()}, {folds.begin(), folds.end()}, for_fault};
  for (std::size_t index = ir::kMostIndices; index-- > 0;) {
    if (ir::contains(program_.reductions[program_.scopes[scope].reduction].free, index))
      own.kept.push_back(find(parent, index).variable);
  }
  const auto [entry, is_new] = cutting_.reductions.try_emplace({scope, for_fault});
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
  if (reduction.for_fault && inner.step_.is_zero(terms[0])) return std::nullopt;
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
