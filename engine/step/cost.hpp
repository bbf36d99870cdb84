// Rough prices of nodes, in units of one arithmetic instruction.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

#include "engine/ir/functions.hpp"
#include "engine/ir/loop.hpp"
#include "engine/step/axis_definition.hpp"

namespace gridjit::step {

/// Of a loop whose count is not known yet.
inline constexpr double kGuessedIterations = 1000;

inline double cost_of(const ir::Node& node) {
  if (node.op == ir::Op::Divide) return 8;
  if (node.op == ir::Op::FloorDivide || node.op == ir::Op::Modulo) return 40;
  if (node.op == ir::Op::Gather) return 12;
  if (node.op == ir::Op::Native) return 400;
  if (node.op == ir::Op::Repeat) return ir::loop_of(node).cost;
  if (node.op != ir::Op::Call) return 1;
  switch (ir::callee(node).code) {
    case ir::Code::Instruction: return ir::callee(node).name() == "sqrt" ? 16 : 2;
    case ir::Code::Inlined: return node.arity() == 1 ? 20 : 50;
    case ir::Code::Called: return 100;
    case ir::Code::Special: break;
  }
  return node.arity() == 1 ? 200 : 800;
}

/// Costs by precision. Integers, truths and loads count as singles.
struct Operations {
  double singles = 0;
  double doubles = 0;

  void add(const Operations& each, double times) {
    singles += each.singles * times;
    doubles += each.doubles * times;
  }
};

/// The largest magnitude of a node, if the caller knows it.
using Bounds = std::function<std::optional<double>(ir::NodeId)>;
double magnitude(ir::Type type, ir::Bits bits);
/// Of a Position or a Coordinate along `axis`, at positions from `begin` to `end`.
double bound_along(const ir::Node& source, const AxisDefinition& axis, std::int64_t begin,
                   std::int64_t end);

/// Whether its cost depends on an operand: a loop's count, or the order of a recurrence.
bool has_counts(const ir::Node& node);

/// Of computing `nodes` once, with each loop taking all its iterations. A count that `known` does
/// not bound is guessed.
Operations operations_of(const ir::Graph& graph, std::span<const ir::NodeId> nodes,
                         const Bounds& known = {});

/// As `cost_of` its node, but an order that is a constant counts too.
double cost_of(const ir::Graph& graph, ir::NodeId id);

/// Whether the graph has so many calls that each function is better emitted once, out of line:
/// inlining them all would take the compilers ten times as long.
inline bool has_many_calls(const ir::Graph& graph) {
  constexpr std::ptrdiff_t kMostInlined = 16;
  std::ptrdiff_t calls = 0;
  ir::for_each_node(
      graph,
      [&](const ir::Node& node) {
        if (node.indices != 0 && ir::is_transcendental(node)) ++calls;
      },
      false);
  return calls > kMostInlined;
}

}  // namespace gridjit::step
