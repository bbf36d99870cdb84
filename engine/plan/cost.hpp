// Rough prices of nodes, in units of one arithmetic instruction.
#pragma once

#include <cstddef>

#include "engine/ir/functions.hpp"
#include "engine/ir/loop.hpp"

namespace gridjit::plan {

inline double cost_of(const ir::Node& node) {
  using Method = ir::CpuLowering::Method;
  if (node.op == ir::Op::Divide) return 8;
  if (node.op == ir::Op::FloorDivide || node.op == ir::Op::Modulo) return 40;
  if (node.op == ir::Op::Gather) return 12;
  if (node.op == ir::Op::Native) return 400;
  if (node.op == ir::Op::Repeat) return ir::loop_of(node).cost;
  if (node.op != ir::Op::Call) return 1;
  switch (ir::callee(node).cpu.method) {
    case Method::Intrinsic: return ir::callee(node).cpu.symbol == "sqrt" ? 16 : 2;
    case Method::Inline: return node.arity() == 1 ? 20 : 50;
    case Method::Sleef: return 100;
    case Method::Library: break;
  }
  return 800;
}

/// Whether the graph has so many calls that each function is better emitted once, out of line:
/// inlining them all would take the compilers ten times as long.
inline bool has_many_calls(const ir::Graph& graph) {
  constexpr std::ptrdiff_t kMostInlined = 16;
  std::ptrdiff_t calls = 0;
  ir::for_each_node(graph, [&](const ir::Node& node) {
    if (node.indices != 0 && ir::is_transcendental(node)) ++calls;
  });
  return calls > kMostInlined;
}

}  // namespace gridjit::plan
