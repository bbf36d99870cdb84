#include "engine/step/cost.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace gridjit::step {
namespace {

bool touches_doubles(const ir::Graph& graph, const ir::Node& node) {
  if (node.op == ir::Op::Load || node.op == ir::Op::Select) return false;
  const auto is_double = [&](ir::NodeId id) { return graph[id].type == ir::Type::F64; };
  return node.type == ir::Type::F64 || std::ranges::any_of(node.operands(), is_double);
}

bool has_order(const ir::Node& node) {
  return node.op == ir::Op::Call && ir::callee(node).has_order;
}

/// The recurrence runs in double, and may divide once for each order. `bound` takes an operand.
template <class Bound>
double cost_of_order(const ir::Node& call, const Bound& bound) {
  // The degree of lpmv is its second argument.
  const double order = bound(call.slots[ir::callee(call).name() == "lpmv" ? 1 : 0]);
  return 10 * std::fmin(order, ir::kMostOrder);
}

/// Bounds a node's magnitude by interval arithmetic, a few operations deep: if the axis n ends at
/// 50, then 2*n + 1 is at most 101.
std::optional<double> bound_of(const ir::Graph& graph, ir::NodeId id, const Bounds& known,
                               int depth = 6) {
  using ir::Op;
  const ir::Node& node = graph[id];
  if (node.op == Op::Constant) return magnitude(node.type, node.payload);
  if (const std::optional<double> given = known ? known(id) : std::nullopt) return given;
  if (depth == 0 || node.arity() == 0) return std::nullopt;
  const auto operand = [&](std::size_t i) {
    return bound_of(graph, node.slots[i], known, depth - 1);
  };
  if (node.op == Op::Convert || node.op == Op::Negate) return operand(0);
  if (node.op != Op::Add && node.op != Op::Subtract && node.op != Op::Multiply &&
      node.op != Op::Select)
    return std::nullopt;
  const std::optional<double> a = operand(node.arity() - 2);
  const std::optional<double> b = operand(node.arity() - 1);
  if (!a || !b) return std::nullopt;
  return node.op == Op::Select ? std::max(*a, *b) : node.op == Op::Multiply ? *a * *b : *a + *b;
}

}  // namespace

double magnitude(ir::Type type, ir::Bits bits) {
  return std::abs(ir::is_real(type) ? ir::real_value(type, bits)
                                    : static_cast<double>(static_cast<std::int64_t>(bits)));
}

double bound_along(const ir::Node& source, const AxisDefinition& axis, std::int64_t begin,
                   std::int64_t end) {
  if (axis.period != AxisDefinition::kNever) {
    begin = 0;
    end = axis.period;
  }
  if (source.op == ir::Op::Position) return static_cast<double>(std::max(-begin, end));
  // A uniform axis has its extremes at its ends.
  const std::int64_t stride =
      axis.table != nullptr ? 1 : std::max<std::int64_t>(end - begin - 1, 1);
  double most = 0;
  for (std::int64_t at = begin; at < end; at += stride)
    most = std::fmax(most, std::abs(axis.coordinate(at)));
  return most;
}

bool has_counts(const ir::Node& node) { return node.op == ir::Op::Repeat || has_order(node); }

Operations operations_of(const ir::Graph& graph, std::span<const ir::NodeId> nodes,
                         const Bounds& known) {
  Operations total;
  std::set<ir::Run> runs;
  const auto count = [&](ir::NodeId id) {
    return bound_of(graph, id, known).value_or(kGuessedIterations);
  };
  for (const ir::NodeId id : nodes) {
    const ir::Node& node = graph[id];
    if (node.op == ir::Op::Repeat) {
      if (ir::loop_of(node).is_rare || !runs.insert(ir::run_of(node)).second) continue;
      const ir::Loop& loop = ir::loop_of(node);
      // What the body is given after its state stays as it is outside.
      const auto captured = [&](ir::NodeId inner) {
        const ir::Node& given = loop.body[inner];
        const bool is_captured = given.op == ir::Op::Carried &&
                                 given.payload >= ir::Loop::kFirstState + loop.exits.size();
        return is_captured ? bound_of(graph, node.slots[given.payload], known) : std::nullopt;
      };
      total.add(operations_of(loop.body, loop.body.operations(), captured),
                count(node.slots[loop.count]));
    } else if (has_order(node)) {
      total.doubles += cost_of(node) + cost_of_order(node, count);
    } else {
      (touches_doubles(graph, node) ? total.doubles : total.singles) += cost_of(node);
    }
  }
  return total;
}

double cost_of(const ir::Graph& graph, ir::NodeId id) {
  const ir::Node& node = graph[id];
  const auto if_constant = [&](ir::NodeId order) { return bound_of(graph, order, {}).value_or(0); };
  return cost_of(node) + (has_order(node) ? cost_of_order(node, if_constant) : 0);
}

}  // namespace gridjit::step
