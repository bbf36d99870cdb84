// Follows values round the loops over arrays. The graph has no edge from the end of an iteration
// back to its start, so this is a taint analysis by buffer, to a fixed point: in
// `repeat n { u[i] += v[i]; v[i] += a }`, a reaches v, and through that u.
//
// It serves two ends. A local that no array reaches is a clock. And a derivative of what its
// variable reaches in this way is refused, as one through any assigned array is.
#include <functional>

#include <fmt/format.h>

#include "engine/hir/traversal.hpp"
#include "engine/passes/passes.hpp"

namespace gridjit::passes {
namespace {

/// By buffer: whether it belongs to a loop, and a node that `is_origin` reaches what it holds.
std::vector<bool> find_tainted(const hir::Module& module,
                               const std::function<bool(hir::Id)>& is_origin) {
  std::vector<bool> buffers(module.buffers.size());
  std::vector<bool> nodes(module.graph.size());
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    runtime::checkpoint();
    for (const hir::Id id : module.graph.ids()) {
      const hir::Node& node = module.graph[id];
      const auto is_tainted = [&](hir::Id operand) { return nodes[number(operand)]; };
      nodes[number(id)] = is_origin(id) || std::ranges::any_of(node.operands, is_tainted) ||
                          (node.op == hir::Op::Array && buffers[node.row()]);
      if (node.op != hir::Op::Store || !nodes[number(id)] || buffers[node.row()] ||
          !module.buffers[node.row()].loop)
        continue;
      buffers[node.row()] = true;
      has_grown = true;
    }
  }
  return buffers;
}

void find_clocks(hir::Module& module) {
  const std::vector<bool> needs_device = find_tainted(module, [&](hir::Id id) {
    const hir::Node& node = module.graph[id];
    return node.op == hir::Op::Reduce || node.op == hir::Op::Draw || node.op == hir::Op::Native ||
           (node.op == hir::Op::Array && !module.buffers[node.row()].is_local);
  });
  for (std::size_t b = 0; b < module.buffers.size(); ++b)
    module.buffers[b].is_clock = module.buffers[b].is_local && !needs_device[b];
}

void refuse_derivative_through_state(const hir::Module& module, hir::Id diff) {
  const hir::Node& node = module.graph[diff];
  const hir::Id variable = node.operands[1];
  const hir::Node& by = module.graph[variable];
  // What a loop defines anew in each iteration has had no part in the state.
  const auto is_before = [&](std::size_t buffer) {
    const hir::ArrayLoop& loop = module.array_loops[module.buffers[buffer].loop.value_or(0)];
    return by.op == hir::Op::Input || by.op == hir::Op::Axis || variable < loop.written_count;
  };
  const std::vector<bool> is_tainted = find_tainted(module, [&](hir::Id id) {
    return id == variable || (by.op == hir::Op::Broadcast && id == by.operands[0]);
  });
  hir::walk({node.operands[0]}, [&](hir::Id id) -> std::span<const hir::Id> {
    const hir::Node& part = module.graph[id];
    if (id == variable) return {};
    if (part.op != hir::Op::Array || !is_tainted[part.row()] || !is_before(part.row()))
      return part.operands;
    module.fail(
        node.site,
        Error(ErrorKind::Type,
              fmt::format("a loop over arrays makes {} from the variable, and no derivative "
                          "passes through that; {}",
                          module.buffers[part.row()].name,
                          by.op == hir::Op::Axis ? "write a stencil"
                                                 : "step the derivative as an array of its own")));
  });
}

}  // namespace

void analyse_array_loops(hir::Module& module) {
  if (module.array_loops.empty()) return;
  find_clocks(module);
  for (const hir::Id id : module.graph.ids()) {
    if (module.graph[id].op == hir::Op::Diff) refuse_derivative_through_state(module, id);
  }
}

}  // namespace gridjit::passes
