#include "engine/fuse/halos.hpp"

#include <algorithm>
#include <ranges>

#include "engine/ir/interpreter.hpp"

namespace gridjit::fuse {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Wide;
using ParameterKind = ir::Parameter::Kind;

Wide magnitude_of(Wide value) { return value < 0 ? -value : value; }

/// Whether sums of its products with positions are sure to fit a Wide.
bool is_moderate(const LinearForm& form) {
  return magnitude_of(form.offset) <= Wide{1} << 60 &&
         std::ranges::all_of(form.factors | std::views::values,
                             [](Wide factor) { return magnitude_of(factor) <= Wide{1} << 30; });
}

std::optional<LinearForm> plus_multiple(LinearForm sum, const LinearForm& term, Wide times) {
  sum.offset += times * term.offset;
  for (const auto& [variable, factor] : term.factors) sum.factors[variable] += times * factor;
  return is_moderate(sum) ? std::optional(std::move(sum)) : std::nullopt;
}

const ir::Parameter* parameter_at(const Plan& plan, const ir::Node& node, ParameterKind kind) {
  return node.op == Op::Parameter && plan.parameters[node.payload].kind == kind
             ? &plan.parameters[node.payload]
             : nullptr;
}

/// The dimension that the node is the stride of. A gather's address has a term `subscript*stride`
/// for each dimension; see Translator::element.
std::optional<ArrayDimension> stride_at(const Plan& plan, const ir::Node& node) {
  const ir::Parameter* stride = parameter_at(plan, node, ParameterKind::Stride);
  return stride != nullptr ? std::optional(ArrayDimension{stride->which, stride->at})
                           : std::nullopt;
}

bool is_term_of_address(const ir::Node& node, std::size_t operand) {
  return node.op == Op::Multiply && operand == 1;
}

/// Reads the subscripts of gathers back from a step, since only the step knows which reads have
/// survived in it, and under which variables.
class GatherReader {
 public:
  GatherReader(const Plan& plan, const Task& task, const ranges::Ranges& ranges,
               std::span<const ir::Bits> parameters)
      : plan_(plan), task_(task), graph_(task.step.graph), ranges_(ranges) {
    const std::vector<ir::Bits> uniforms = ir::evaluate_uniforms(graph_, parameters);
    for (const NodeId id : graph_.ids())
      forms_.push_back(form_of(graph_[id], uniforms[number(id)]));
  }

  void add_to(std::vector<TaskSubscript>& found) const {
    for (const NodeId id : graph_.operations()) {
      const ir::Node& node = graph_[id];
      for (std::size_t i = 0; i < node.arity(); ++i) {
        const std::optional<ArrayDimension> along = stride_at(plan_, graph_[node.slots[i]]);
        if (!along) continue;
        // Otherwise the stride goes into a loop, whose state the subscript depends on.
        found.push_back(is_term_of_address(node, i) ? as_written(node.slots[0], *along)
                                                    : TaskSubscript{*along, std::nullopt});
      }
    }
  }

 private:
  [[nodiscard]] std::optional<LinearForm> form_of(const ir::Node& node, ir::Bits uniform) const {
    if (node.type != ir::Type::Int) return std::nullopt;
    if (node.indices == 0) return plus_multiple({}, {static_cast<std::int64_t>(uniform)}, 1);
    if (node.op == Op::Position) {
      const std::size_t variable = task_.variables[node.payload];
      const ranges::Range& range = ranges_.variables[variable];
      const bool wraps_round =
          range.axis->wrapped(range.positions.begin) != range.positions.begin ||
          range.positions.end > range.axis->period;
      return wraps_round ? std::nullopt : std::optional(LinearForm{0, {{variable, 1}}});
    }
    if (!node.may_wrap()) return std::nullopt;
    const std::optional<LinearForm>& a = forms_[number(node.slots.front())];
    const std::optional<LinearForm>& b = forms_[number(node.slots.back())];
    if (!a || !b) return std::nullopt;
    if (node.op == Op::Negate) return plus_multiple({}, *a, -1);
    if (node.op != Op::Multiply) return plus_multiple(*a, *b, node.op == Op::Add ? 1 : -1);
    if (a->factors.empty()) return plus_multiple({}, *b, a->offset);
    return b->factors.empty() ? plus_multiple({}, *a, b->offset) : std::nullopt;
  }

  [[nodiscard]] bool is_of(NodeId id, ParameterKind kind, ArrayDimension along) const {
    const ir::Parameter* found = parameter_at(plan_, graph_[id], kind);
    return found != nullptr && ArrayDimension{found->which, found->at} == along;
  }

  /// Whether it is `op` of anything and the dimension's extent.
  [[nodiscard]] bool takes_extent(const ir::Node& node, Op op, ArrayDimension along) const {
    return node.op == op && is_of(node.slots[1], ParameterKind::Length, along);
  }

  [[nodiscard]] bool is_first_or_last(NodeId id, ArrayDimension along) const {
    const ir::Node& node = graph_[id];
    return is_of(id, ParameterKind::ReadableBegin, along) ||
           (node.op == Op::Subtract && is_of(node.slots[0], ParameterKind::ReadableEnd, along));
  }

  /// Undoes Translator::safe_subscript. What it does not know again is not linear, and so is safe.
  [[nodiscard]] TaskSubscript as_written(NodeId id, ArrayDimension along) const {
    TaskSubscript found{along, std::nullopt};
    while (!found.wraps) {
      const ir::Node& node = graph_[id];
      if (const std::optional<NodeId> far = wrapped_far(node, along)) {
        found.wraps = true;
        id = *far;
      } else if (const std::optional<NodeId> given = wrapped_once(node, along)) {
        found.wraps = true;
        id = *given;
      } else if (node.op == Op::Select && is_first_or_last(node.slots[1], along)) {
        found.clamps = true;
        id = node.slots[2];
      } else if (node.op == Op::Select && is_first_or_last(node.slots[2], along)) {
        found.clamps = true;
        id = node.slots[1];
      } else {
        break;
      }
    }
    found.form = forms_[number(id)];
    return found;
  }

  /// The s of `s % n`, which may be chosen only where wrapping once is not enough.
  [[nodiscard]] std::optional<NodeId> wrapped_far(const ir::Node& node,
                                                  ArrayDimension along) const {
    if (takes_extent(node, Op::Modulo, along)) return node.slots[0];
    if (node.op != Op::Select) return std::nullopt;
    const ir::Node& remainder = graph_[node.slots[1]];
    const bool matches = takes_extent(remainder, Op::Modulo, along) &&
                         wrapped_once(graph_[node.slots[2]], along) == remainder.slots[0];
    return matches ? std::optional(remainder.slots[0]) : std::nullopt;
  }

  /// The s of `... ? s + n : ... ? s : s - n`.
  [[nodiscard]] std::optional<NodeId> wrapped_once(const ir::Node& node,
                                                   ArrayDimension along) const {
    if (node.op != Op::Select) return std::nullopt;
    const ir::Node& raised = graph_[node.slots[1]];
    const ir::Node& rest = graph_[node.slots[2]];
    if (!takes_extent(raised, Op::Add, along) || rest.op != Op::Select) return std::nullopt;
    const NodeId given = raised.slots[0];
    const ir::Node& lowered = graph_[rest.slots[2]];
    const bool matches = rest.slots[1] == given && takes_extent(lowered, Op::Subtract, along) &&
                         lowered.slots[0] == given;
    return matches ? std::optional(given) : std::nullopt;
  }

  const Plan& plan_;
  const Task& task_;
  const ir::Graph& graph_;
  const ranges::Ranges& ranges_;
  std::vector<std::optional<LinearForm>> forms_;  ///< By node.
};

/// As run::locate reads an input.
std::optional<LinearForm> form_of_load(const Access& access, std::size_t d,
                                       const ranges::Ranges& ranges) {
  std::optional<LinearForm> form =
      plus_multiple({}, {access.broadcasts ? 0 : ranges.quantities[access.offsets[d]]}, 1);
  for (const Access::Move& move : access.moves) {
    if (move.dimension != d || !form) continue;
    const ranges::Range& range = ranges.variables[move.variable];
    LinearForm position{access.broadcasts ? -range.origin : 0};
    if (move.unrolled) {
      position.offset += range.positions.begin + *move.unrolled;
    } else {
      position.factors[move.variable] = 1;
    }
    form = plus_multiple(*form, position, ranges.quantities[move.factor]);
  }
  return form;
}

/// Adds the multiples of a window that is not empty.
ir::Interval widened(ir::Interval reach, Wide factor, ranges::Window window) {
  const Wide at_first = factor * window.begin;
  const Wide at_last = factor * (window.end - 1);
  return {reach.least + std::min(at_first, at_last), reach.most + std::max(at_first, at_last)};
}

}  // namespace

std::vector<TaskSubscript> subscripts_of(const Plan& plan, const Task& task,
                                         const ranges::Ranges& ranges,
                                         std::span<const ir::Bits> parameters) {
  std::vector<TaskSubscript> found;
  for (const Access& access : task.accesses) {
    for (std::size_t d = 0; !access.task && d < access.offsets.size(); ++d)
      found.push_back({{access.source.buffer, d}, form_of_load(access, d, ranges)});
  }
  if (!task.gathered.empty()) GatherReader(plan, task, ranges, parameters).add_to(found);
  return found;
}

void Halo::add(const TaskSubscript& subscript, std::span<const std::size_t> loops,
               const ranges::Ranges& ranges) {
  // A dimension of one element stretches, whatever its subscript.
  is_whole_ = is_whole_ || !subscript.form || extent_ <= 1;
  if (is_whole_ || !subscript.form) return;
  wraps_ = wraps_ || subscript.wraps;
  clamps_ = clamps_ || subscript.clamps;
  std::vector<Wide> factors(loops.size());
  ir::Interval at_start = ir::Interval::of(subscript.form->offset);
  ir::Interval anywhere = at_start;
  for (const auto& [variable, factor] : subscript.form->factors) {
    ranges::Window positions = ranges.variables[variable].positions;
    anywhere = widened(anywhere, factor, positions);
    if (const auto loop = std::ranges::find(loops, variable); loop != loops.end()) {
      factors[static_cast<std::size_t>(loop - loops.begin())] = factor;
      positions.end = positions.begin + 1;
    }
    at_start = widened(at_start, factor, positions);
  }
  // Subscripts that part ways, as in m[i,k]*m[k,j], would have most of the array between them.
  Wide drift = 0;
  for (std::size_t l = 0; !reaches_.empty() && l < loops.size(); ++l) {
    drift += magnitude_of(factors[l] - reaches_.begin()->first[l]) *
             (ranges.variables[loops[l]].positions.size() - 1);
  }
  is_whole_ = 2 * drift > extent_ || anywhere.magnitude() > Wide{1} << 60;
  ir::Interval& known = reaches_.try_emplace(std::move(factors), at_start).first->second;
  known = known.joined(at_start);
}

ranges::Window Halo::window(std::span<const ranges::Window> steps) const {
  const ranges::Window whole{0, extent_};
  if (is_whole_) return whole;
  if (std::ranges::count(steps, 0, &ranges::Window::size) > 0) return {};
  std::optional<ir::Interval> all;
  for (const auto& [factors, at_start] : reaches_) {
    ir::Interval reach = at_start;
    for (std::size_t l = 0; l < steps.size(); ++l) reach = widened(reach, factors[l], steps[l]);
    all = all ? all->joined(reach) : reach;
  }
  if (!all) return whole;
  const ir::Interval clamped{std::clamp<Wide>(all->least, 0, extent_ - 1),
                             std::clamp<Wide>(all->most, 0, extent_ - 1)};
  const ir::Interval read = !wraps_ ? clamped : clamps_ ? all->joined(clamped) : *all;
  if (read.most - read.least + 1 >= extent_) return whole;
  return {static_cast<std::int64_t>(read.least), static_cast<std::int64_t>(read.most + 1)};
}

Plan confine_gathers(Plan plan, const std::map<ArrayDimension, std::size_t>& windows) {
  for (Task& task : plan.tasks) {
    if (task.gathered.empty()) continue;
    ir::Graph graph;
    const auto apply = [&](Op op, NodeId a, NodeId b) {
      return graph.add(op, op == Op::Less ? ir::Type::Bool : ir::Type::Int, {a, b});
    };
    const auto select = [&](NodeId condition, NodeId a, NodeId b) {
      return graph.add(Op::Select, ir::Type::Int, {condition, a, b});
    };
    const auto parameter = [&](const ir::Parameter& source) {
      return graph.add(Op::Parameter, ir::Type::Int, {}, ir::slot_of(plan.parameters, source));
    };
    const auto confined = [&](NodeId subscript, ArrayDimension along) {
      const NodeId extent = parameter({ParameterKind::Length, along.buffer, along.dimension});
      const NodeId begin = parameter({ParameterKind::Lowest, windows.at(along)});
      const NodeId last = apply(Op::Subtract, parameter({ParameterKind::Extent, windows.at(along)}),
                                graph.constant(ir::Type::Int, 1));
      // The remainder is uniform, so that no point divides.
      NodeId place = apply(Op::Subtract, subscript, apply(Op::Modulo, begin, extent));
      place = select(apply(Op::Less, place, graph.constant(ir::Type::Int, 0)),
                     apply(Op::Add, place, extent), place);
      return apply(Op::Add, begin, select(apply(Op::Less, last, place), last, place));
    };
    ir::rewrite(task.step.graph, task.step.outputs, [&](NodeId, ir::Node& node) {
      const std::optional<ArrayDimension> along =
          is_term_of_address(node, 1) ? stride_at(plan, graph[node.slots[1]]) : std::nullopt;
      if (along && windows.contains(*along)) node.slots[0] = confined(node.slots[0], *along);
      return graph.add(node);
    });
    task.step.graph = std::move(graph);
  }
  return plan;
}

}  // namespace gridjit::fuse
