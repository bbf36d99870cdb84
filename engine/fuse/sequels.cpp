// The part of the Translator that deals with filters, bins and running reductions.
//
// Each has a *dense* form, in which a term that does not count is the identity of its fold:
// `sum(w[p] for p if a[p] in x)` is `sum(cell(a[p]) == index(x) ? w[p] : 0 for p)`. That serves a
// plain filter, and whatever is unrolled or in a loop. For long bins it would take every term for
// every cell. They become a scatter instead, and a long running reduction a scan. See step::Sequel.
#include <ranges>
#include <unordered_set>

#include "engine/fuse/translator.hpp"
#include "engine/ir/intervals.hpp"

namespace gridjit::fuse {

using ir::NodeId;
using ir::Op;
using ir::Type;

namespace {

/// The most that one point of a scatter gives.
constexpr std::size_t kMostDeposits = 64;

std::size_t planes_of(std::span<const ir::FoldOf> folds) {
  return folds.back().first + ir::width_of(folds.back().fold);
}

/// Makes a task whose `outputs` are stored as words, for a sequel that does `folds`.
Task with_sequel(StepBuilder& step, std::vector<NodeId> outputs, step::Sequel::Kind kind,
                 std::span<const ir::FoldOf> folds) {
  for (NodeId& id : outputs)
    id = step.convert(id, ir::is_real(step.graph[id].type) ? Type::F64 : Type::Int);
  Task task = step.store(std::move(outputs), DType::Float64);
  task.step.sequel.kind = kind;
  const std::size_t keys = task.step.scatters() ? 1 : 0;
  for (const auto [fold, first] : folds) {
    task.step.sequel.folds.push_back(
        {step::Fold{fold, task.step.graph[task.step.outputs[keys + first]].type}, first});
  }
  return task;
}

}  // namespace

NodeId Translator::position_in(Context& context, std::size_t index) {
  return translate_node({}, {Op::Position, Type::Int, {}, index}, context);
}

void Translator::keep_only(NodeId counts, std::span<NodeId> term,
                           std::span<const ir::FoldOf> folds) {
  for (const auto [fold, first] : folds) {
    for (std::size_t i = 0; i < ir::width_of(fold); ++i) {
      const Type type = step_.graph[term[first + i]].type;
      const ir::Bits identity = ir::identity_of(fold, type, i);
      term[first + i] = step_.select(counts, term[first + i], step_.graph.constant(type, identity));
    }
  }
}

std::vector<NodeId> Translator::dense_term(const Folded& folded, Context& context) {
  std::vector<NodeId> term;
  for (const NodeId operand : folded.operands) term.push_back(translate(operand, context));
  const ir::FoldGroup& group = program_.groups[folded.group];
  const ir::Reduction& reduction = program_.reductions[group.reduction];
  const std::size_t planes = planes_of(folded.folds);
  std::optional<NodeId> counts;
  const auto require = [&](NodeId truth) {
    counts = counts ? step_.apply(Op::And, *counts, truth) : truth;
  };
  if (reduction.is_running && !group.takes_all_terms) {
    const std::size_t index = reduction.indices[0].index;
    require(step_.apply(Op::LessEqual, position_in(context, index),
                        position_in(*context.parent, index)));
  }
  for (std::size_t i = planes; i < term.size(); ++i) {
    require(i == planes ? term[i]
                        : step_.apply(Op::Equal, term[i],
                                      position_in(context, reduction.binned[i - planes - 1])));
  }
  term.resize(planes);
  if (counts) keep_only(*counts, term, folded.folds);
  return term;
}

std::optional<std::size_t> Translator::add_sequel(const Folded& folded) {
  const ir::FoldGroup& group = program_.groups[folded.group];
  const ir::Reduction& reduction = program_.reductions[group.reduction];
  if (group.takes_all_terms) return std::nullopt;
  if (reduction.is_running) return add_scan(folded);
  if (reduction.binned.empty() || !can_scatter(folded)) return std::nullopt;
  return add_scatter(folded);
}

std::size_t Translator::add_scan(const Folded& folded) {
  const std::size_t along = program_.scopes[folded.scope].variables[0];
  const std::size_t reader =
      find(*context_of(folded.scope).parent, program_.variables[along].index).variable;
  std::vector<std::size_t> variables = folded.kept;
  std::erase(variables, reader);
  variables.push_back(along);
  Translator inner(builder_, variables);
  std::vector<NodeId> term;
  for (const NodeId operand : folded.operands)
    term.push_back(inner.translate(operand, inner.context_of(folded.scope)));
  const std::size_t planes = planes_of(folded.folds);
  if (term.size() > planes) inner.keep_only(term[planes], term, folded.folds);
  term.resize(planes);
  if (!inner.awaited_.empty()) inner.guard_reductions(term);
  Task task = with_sequel(inner.step_, std::move(term), step::Sequel::Kind::Scan, folded.folds);
  task.spans = {{along, reader}};
  return builder_.plan.add(std::move(task));
}

/// A term may use the position of its own cell, which is then its key. A key cannot, and neither
/// can a reduction or a loop in the term.
bool Translator::can_scatter(const Folded& folded) const {
  const ir::Reduction& reduction = program_.reductions[program_.groups[folded.group].reduction];
  if (reduction.has_wrapping_bins) return false;
  const ir::IndexSet binned = reduction.binned_set();
  for (const NodeId key : std::span(folded.operands).last(reduction.binned.size())) {
    if ((program_.graph[key].indices & binned) != 0) return false;
  }
  std::unordered_set<NodeId> seen;
  for (std::vector pending = folded.operands; !pending.empty();) {
    const ir::Node& node = program_.graph[pending.back()];
    const bool is_new = seen.insert(pending.back()).second;
    pending.pop_back();
    if ((node.indices & binned) == 0 || !is_new) continue;
    if (node.op == Op::Reduce || node.op == Op::Loop) return false;
    pending.insert(pending.end(), node.slots.begin(), node.slots.end());
  }
  return true;
}

/// Short indices are unrolled into several deposits, as the corners of a cell are, so that these
/// share the work on their particle.
std::size_t Translator::add_scatter(const Folded& folded) {
  const ir::Scope& scope = program_.scopes[folded.scope];
  const ir::Reduction& reduction = program_.reductions[scope.reduction];
  const auto uses_cell = [&](NodeId id) {
    return (program_.graph[id].indices & reduction.binned_set()) != 0;
  };
  const bool may_unroll =
      scope.children.empty() && std::ranges::none_of(folded.operands, uses_cell);
  std::vector<std::size_t> variables = folded.kept;
  for (const std::size_t index : reduction.binned)
    std::erase(variables, find(context_of(folded.scope), index).variable);
  std::vector<std::int64_t> extents;
  std::size_t deposits = 1;
  for (const std::size_t v : scope.variables) {
    const auto extent = static_cast<std::size_t>(builder_.structure.short_extents[v]);
    const bool unrolls = may_unroll && builder_.structure.short_extents[v] != Structure::kLong &&
                         deposits * extent <= kMostDeposits &&
                         (!variables.empty() || v != scope.variables.back());
    extents.push_back(unrolls ? builder_.structure.short_extents[v] : 0);
    if (unrolls) deposits *= extent;
    if (!unrolls) variables.push_back(v);
  }
  // As they stand in their statement, so that the cells are likely to lie as its elements do.
  std::vector<std::size_t> along;
  for (const Context* outer = context_of(folded.scope).parent; outer != nullptr;
       outer = outer->parent) {
    for (const std::size_t v : program_.scopes[outer->scope].variables | std::views::reverse) {
      if (std::ranges::count(folded.kept, builder_.aliases[v]) > 0) along.insert(along.begin(), v);
    }
  }
  Translator inner(builder_, variables);
  std::vector<NodeId> outputs;
  for (std::size_t d = 0; d < deposits; ++d) {
    Context context{folded.scope, inner.context_of(folded.scope).parent,
                    std::vector<std::optional<std::int64_t>>(extents.size())};
    for (auto [rest, i] = std::pair(static_cast<std::int64_t>(d), extents.size()); i-- > 0;) {
      if (extents[i] == 0) continue;
      context.unrolled[i] = rest % extents[i];
      rest /= extents[i];
    }
    std::ranges::copy(inner.deposit(folded, along, context), std::back_inserter(outputs));
  }
  if (!inner.awaited_.empty()) inner.guard_reductions(outputs);
  Task task =
      with_sequel(inner.step_, std::move(outputs), step::Sequel::Kind::Scatter, folded.folds);
  for (const std::size_t v : along)
    task.spans.push_back({builder_.aliases[v], builder_.aliases[v]});
  return builder_.plan.add(std::move(task));
}

/// Its key, and then its term. The cells lie `along` those variables.
std::vector<NodeId> Translator::deposit(const Folded& folded, std::span<const std::size_t> along,
                                        Context& context) {
  using Kind = ir::Parameter::Kind;
  const ir::Reduction& reduction = program_.reductions[program_.scopes[folded.scope].reduction];
  const std::size_t planes = planes_of(folded.folds);
  const auto as_unsigned = [&](NodeId id) {
    return step_.apply(Op::Xor, id, step_.whole(ir::kLeastInt));
  };
  std::optional<NodeId> key;
  std::optional<NodeId> counts;
  for (const std::size_t variable : along) {
    const std::size_t index = program_.variables[variable].index;
    const auto bin = static_cast<std::size_t>(std::ranges::find(reduction.binned, index) -
                                              reduction.binned.begin());
    const bool is_binned = bin < reduction.binned.size();
    const NodeId lowest = step_.parameter(Type::Int, {Kind::Lowest, builder_.aliases[variable]});
    const NodeId extent = step_.parameter(Type::Int, {Kind::Extent, builder_.aliases[variable]});
    const NodeId position = is_binned ? translate(folded.operands[planes + 1 + bin], context)
                                      : position_in(context, index);
    const NodeId steps = step_.apply(Op::Subtract, position, lowest);
    key = key ? step_.apply(Op::Add, step_.apply(Op::Multiply, *key, extent), steps) : steps;
    if (!is_binned) continue;
    // A region may have left out cells that the filter allows.
    const NodeId is_inside = step_.apply(Op::Less, as_unsigned(steps), as_unsigned(extent));
    counts = counts ? step_.apply(Op::And, *counts, is_inside) : is_inside;
    Context& owner = binding(context, ir::only(index));
    const std::vector<std::size_t>& own = program_.scopes[owner.scope].variables;
    owner.looped.resize(own.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (program_.variables[own[i]].index == index)
        owner.looped[i] = step_.select(is_inside, position, lowest);
    }
  }
  const NodeId passes = translate(folded.operands[planes], context);
  if (step_.graph[passes].op != Op::Constant || step_.is_zero(passes))
    counts = step_.apply(Op::And, counts.value_or(passes), passes);
  std::vector outputs{step_.select(counts.value_or(passes), key.value_or(passes), step_.whole(-1))};
  for (const NodeId operand : std::span(folded.operands).first(planes))
    outputs.push_back(translate(operand, context));
  // The key drops the term in any case, but a choice lets a kernel skip what it costs.
  if (!reduction.is_scatter) {
    const std::vector<NodeId> unmasked = outputs;
    keep_only(counts.value_or(passes), std::span(outputs).subspan(1), folded.folds);
    for (std::size_t i = 1; i < outputs.size(); ++i) {
      if (step_.graph[unmasked[i]].indices == 0) outputs[i] = unmasked[i];
    }
  }
  return outputs;
}

/// `rho[c[p]] += a[p]; rho[c[p] + 1] += b[p]` is one pass over p, into one set of cells. The first
/// statement then adds the totals of both.
bool Translator::joins_last_scatter(std::size_t id) {
  Plan& plan = builder_.plan;
  const std::optional<std::size_t> last = std::exchange(last_scatter_, id);
  if (!last || forwarded_ == nullptr) return false;
  const auto can_share = [&](const Task& task) {
    const auto is_loop = [&](NodeId n) { return task.step.graph[n].op == Op::Repeat; };
    const auto is_real_sum = [](const step::Sink& sink) { return ir::is_real(sink.fold().type); };
    return task.step.scatters() && task.needs.empty() && !task.calls_natives &&
           std::ranges::none_of(task.step.graph.ids(), is_loop) &&
           std::ranges::all_of(task.step.totals(), is_real_sum);
  };
  const Task& first = plan.tasks[*last];
  const Task& second = plan.tasks[id];
  const auto twin = [&](std::size_t v) { return builder_.structure.twins[v]; };
  const std::size_t planes = first.step.planes();
  if (builder_.structure.twins.empty() || !can_share(first) || !can_share(second) ||
      second.step.planes() != planes || planes != forwarded_stores_.size() ||
      first.step.outputs.size() + second.step.outputs.size() > kMostDeposits * (1 + planes) ||
      !std::ranges::equal(first.variables, second.variables, {}, twin, twin) ||
      !std::ranges::equal(first.spans, second.spans, {}, &Task::Span::variable,
                          &Task::Span::variable))
    return false;
  StepBuilder both(first.variables, plan.parameters, false);
  std::vector<NodeId> outputs = both.take_in(first, builder_.structure.twins);
  std::ranges::copy(both.take_in(second.over(first.variables), builder_.structure.twins),
                    std::back_inserter(outputs));
  Task joined = both.store(std::move(outputs), DType::Float64);
  joined.step.allows_fma = first.step.allows_fma;
  joined.step.sequel = first.step.sequel;
  joined.spans = first.spans;
  plan.tasks[*last] = std::move(joined);
  last_scatter_ = last;
  return true;
}

}  // namespace gridjit::fuse
