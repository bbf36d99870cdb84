#include "engine/fuse/step_builder.hpp"

#include <ranges>
#include <set>

#include "engine/fuse/fast_math.hpp"
#include "engine/fuse/guards.hpp"
#include "engine/fuse/point_counts.hpp"
#include "engine/ir/functions.hpp"

namespace gridjit::fuse {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Type;

/// What is left of an access without its first address.
Access stride_set_of(Access access) {
  access.offsets.clear();
  access.store = 0;
  std::erase_if(access.moves, [](const Access::Move& move) { return move.unrolled.has_value(); });
  return access;
}

}  // namespace

NodeId StepBuilder::parameter(Type type, const ir::Parameter& source) {
  return graph.add(Op::Parameter, type, {}, ir::slot_of(parameters_, source));
}

NodeId StepBuilder::call(std::string_view function, NodeId argument) {
  return graph.add(Op::Call, graph[argument].type, std::array{argument},
                   ir::row_of(*ir::find_function(function)));
}

NodeId StepBuilder::apply(Op op, NodeId a, NodeId b) {
  return graph.add(op, op >= Op::Less && op <= Op::NotEqual ? Type::Bool : graph[a].type, {a, b});
}

NodeId StepBuilder::select(NodeId condition, NodeId a, NodeId b) {
  if (graph[condition].op == Op::Constant) return is_zero(condition) ? b : a;
  return a == b ? a : graph.add(Op::Select, graph[a].type, {condition, a, b});
}

NodeId StepBuilder::convert(NodeId value, Type type) {
  return graph[value].type == type ? value : graph.add(Op::Convert, type, {value});
}

NodeId StepBuilder::clamp(NodeId value, NodeId lowest, NodeId highest) {
  value = select(apply(Op::Less, highest, value), highest, value);
  return select(apply(Op::Less, value, lowest), lowest, value);
}

void StepBuilder::add_pairs(std::span<NodeId> total, std::span<const NodeId> term) {
  const auto plus = [&](NodeId a, NodeId b) { return apply(Op::Add, a, b); };
  const auto minus = [&](NodeId a, NodeId b) { return apply(Op::Subtract, a, b); };
  const NodeId sum = plus(total[0], term[0]);
  const NodeId taken = minus(sum, total[0]);
  const NodeId lost = plus(is_zero(term[1]) ? total[1] : plus(total[1], term[1]),
                           plus(minus(total[0], minus(sum, taken)), minus(term[0], taken)));
  total[0] = plus(sum, lost);
  total[1] = minus(lost, minus(total[0], sum));
}

void StepBuilder::add_levels(std::span<NodeId> total, std::span<const NodeId> term) {
  const auto number = [&](double value) { return real(Type::F64, value); };
  const NodeId rises = apply(Op::Less, total[1], term[1]);
  const NodeId gap = call("abs", apply(Op::Subtract, total[1], term[1]));
  const NodeId weight = select(apply(Op::Equal, gap, number(ir::kLevel)), number(ir::kLevelBelow),
                               select(apply(Op::Equal, gap, number(0)), number(1), number(0)));
  total[0] = apply(Op::Add, select(rises, term[0], total[0]),
                   apply(Op::Multiply, select(rises, total[0], term[0]), weight));
  total[1] = select(rises, term[1], total[1]);
}

void StepBuilder::combine(ir::Fold fold, std::span<NodeId> total, std::span<const NodeId> term) {
  using ir::Fold;
  const NodeId a = total[0];
  const NodeId b = term[0];
  if (fold == Fold::Sum || fold == Fold::Product) {
    total[0] = apply(fold == Fold::Sum ? Op::Add : Op::Multiply, a, b);
  } else if (fold == Fold::ComplexProduct) {
    total[0] =
        apply(Op::Subtract, apply(Op::Multiply, a, b), apply(Op::Multiply, total[1], term[1]));
    total[1] = apply(Op::Add, apply(Op::Multiply, a, term[1]), apply(Op::Multiply, total[1], b));
  } else if (fold == Fold::PairSum) {
    add_pairs(total, term);
  } else if (fold == Fold::LevelSum) {
    add_levels(total, term);
  } else {
    NodeId wins = fold == Fold::Greatest ? apply(Op::Less, a, b) : apply(Op::Less, b, a);
    // Terms come in order, so a tie keeps the first position.
    if (ir::is_real(graph[a].type)) {
      wins = apply(Op::Or, wins, apply(Op::And, apply(Op::NotEqual, b, b), apply(Op::Equal, a, a)));
    }
    for (std::size_t i = 0; i < ir::width_of(fold); ++i) total[i] = select(wins, term[i], total[i]);
  }
}

std::vector<NodeId> StepBuilder::fold_freely(std::vector<std::vector<NodeId>> terms,
                                             std::span<const ir::FoldOf> folds) {
  constexpr std::size_t kChain = 8;
  const std::vector<NodeId> narrow = terms[0];
  for (NodeId& value : terms | std::views::join)
    value = convert(value, ir::is_real(graph[value].type) ? Type::F64 : graph[value].type);
  const auto take = [&](std::vector<NodeId>& total, const std::vector<NodeId>& term) {
    for (const auto [fold, first] : folds) {
      if (fold == ir::Fold::Sum && ir::is_real(graph[term[first]].type)) {
        total[first] =
            graph.add(Op::Add, Type::F64, std::array{total[first], term[first]}, ir::kMayFuse);
      } else {
        combine(fold, std::span(total).subspan(first), std::span(term).subspan(first));
      }
    }
  };
  for (std::size_t chain = 0; chain < terms.size(); chain += kChain) {
    for (std::size_t t = chain + 1; t < std::min(chain + kChain, terms.size()); ++t)
      take(terms[chain], terms[t]);
    if (chain > 0) take(terms[0], terms[chain]);
  }
  for (std::size_t i = 0; i < narrow.size(); ++i)
    terms[0][i] = convert(terms[0][i], graph[narrow[i]].type);
  return terms[0];
}

std::size_t StepBuilder::index_of(std::size_t variable) const {
  return static_cast<std::size_t>(std::ranges::find(variables_, variable) - variables_.begin());
}

std::vector<std::size_t> StepBuilder::variables_in(ir::IndexSet indices) const {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    if (ir::contains(indices, i)) found.push_back(variables_[i]);
  }
  return found;
}

std::vector<NodeId> StepBuilder::take_in(const Task& task, std::span<const std::size_t> twins) {
  using Kind = ir::Parameter::Kind;
  std::vector<NodeId> outputs = task.step.outputs;
  ir::rewrite(task.step.graph, outputs, [&](NodeId, ir::Node& node) {
    if (node.op == Op::Load) {
      return load(task.accesses[node.payload / 2], task.step.load_of(node).dtype, node.payload % 2,
                  variables_in(node.indices));
    }
    if (node.op != Op::Parameter) return graph.add(node);
    ir::Parameter source = parameters_[node.payload];
    if (source.kind >= Kind::Lowest && source.kind <= Kind::Coordinate)
      source.which = twins[source.which];
    return parameter(node.type, source);
  });
  return outputs;
}

NodeId StepBuilder::source(Op op, Type type, std::size_t variable) {
  return graph.add(op, type, {}, index_of(variable), ir::only(index_of(variable)) | ir::kVarying);
}

NodeId StepBuilder::load(const Access& access, DType dtype, std::size_t part,
                         std::span<const std::size_t> along) {
  const auto [entry, is_new] = load_numbers_.try_emplace(access, loads_.size());
  if (is_new) loads_.emplace_back(&entry->first, dtype);
  ir::IndexSet indices = ir::kVarying;
  for (const std::size_t variable : along) indices |= ir::only(index_of(variable));
  return graph.add(Op::Load, ir::type_of(dtype), {}, 2 * entry->second + part, indices);
}

Task StepBuilder::finish(std::vector<NodeId> stores) {
  if (is_fast_) rewrite_for_speed(*this, stores);
  skip_unneeded_loops(graph, stores);
  guard_natives(graph, stores);
  // Depth first, every term of an unrolled sum would stay alive from one store to the next.
  const bool goes_by_terms = stores.size() > 1 && loads_.size() > 8;
  const ir::Graph needed = goes_by_terms ? ir::pruned(graph, stores) : ir::canonical(graph, stores);
  Task task;
  step::Step& step = task.step;
  step.rank = variables_.size();
  step.allows_fma = is_fast_;
  step.outputs = std::move(stores);
  task.variables = variables_;

  // The same graph, with only the loads that it has kept, numbered in order.
  std::map<std::size_t, std::size_t> loads;
  std::map<Access, std::size_t> stride_sets;
  std::set<std::size_t> needs;
  ir::rewrite(needed, step.outputs, [&](NodeId, ir::Node& node) {
    if (node.op == Op::Load) {
      const auto [access, loaded] = loads_[node.payload / 2];
      const auto [entry, is_new] = loads.try_emplace(node.payload / 2, loads.size());
      node.payload = 2 * entry->second + node.payload % 2;
      if (is_new) {
        step.loads.push_back(
            {loaded,
             stride_sets.try_emplace(stride_set_of(*access), stride_sets.size()).first->second});
        task.accesses.push_back(*access);
      }
      if (access->task) needs.insert(*access->task);
    } else if (node.op == Op::Parameter &&
               parameters_[node.payload].kind == ir::Parameter::Kind::Address) {
      task.gathered.push_back({parameters_[node.payload].which, parameters_[node.payload].version});
    }
    return step.graph.add(node);
  });
  step.stride_sets = stride_sets.size();
  task.needs.assign(needs.begin(), needs.end());
  return task;
}

Task StepBuilder::store(std::vector<NodeId> stores, DType dtype) {
  Task task = finish(std::move(stores));
  task.step.store_as(dtype);
  return task;
}

Task StepBuilder::reduce(std::vector<NodeId> stores, const std::vector<ir::FoldOf>& folds,
                         std::size_t count) {
  for (NodeId& id : stores) id = convert(id, ir::is_real(graph[id].type) ? Type::F64 : Type::Int);
  Task task = finish(std::move(stores));
  for (const auto [fold, first] : folds)
    task.step.sinks.push_back(
        {step::Fold{fold, task.step.graph[task.step.outputs[first]].type}, first});
  task.step.reduced = ir::first_indices(count) << (variables_.size() - count);
  return task;
}

Task StepBuilder::at_one_point(std::vector<NodeId> values) {
  std::vector<ir::FoldOf> folds;
  // The greatest of one term has every bit of it.
  for (std::size_t i = 0; i < values.size(); ++i) folds.push_back({ir::Fold::Greatest, i});
  return reduce(std::move(values), folds, 0);
}

Task StepBuilder::reduce_part(std::vector<NodeId> stores, const std::vector<ir::FoldOf>& folds,
                              ir::IndexSet reduced) {
  ir::IndexSet used = 0;
  for (const NodeId id : stores) used |= graph[id].indices;
  std::vector<std::size_t> own = variables_in(used & ~reduced);
  std::ranges::copy(variables_in(reduced), std::back_inserter(own));
  StepBuilder part(own, parameters_, is_fast_);

  ir::rewrite(ir::canonical(graph, stores), stores, [&](NodeId, ir::Node& node) {
    if (node.op == Op::Load) {
      const auto [access, dtype] = loads_[node.payload / 2];
      return part.load(*access, dtype, node.payload % 2, variables_in(node.indices));
    }
    if (node.is_source()) return part.source(node.op, node.type, variables_[node.payload]);
    node.indices &= ir::kVarying;
    return part.graph.add(node);
  });
  Task task =
      part.reduce(std::move(stores), folds, static_cast<std::size_t>(std::popcount(reduced)));
  task.step.is_low_work = true;
  return task;
}

}  // namespace gridjit::fuse
