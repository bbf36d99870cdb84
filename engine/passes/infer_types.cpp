// Type inference. A node gets its type from its operands as it is added, so only four things are
// still open, and each can only widen:
//
// - The state of a loop has the join of its first and its next value. In
//   `z = 0; repeat 9 { z = z*z + 1i }`, z is complex from the start.
// - Likewise, what a loop over arrays carries is complex throughout if any statement makes it so.
// - A draw that meets a vector is a vector of draws.
// - Whatever is made from those.
//
// So a worklist reaches their least fixed point.
#include <map>

#include "engine/hir/traversal.hpp"
#include "engine/passes/passes.hpp"

namespace gridjit::passes {
namespace {

void widen_state(hir::Module& module, const hir::Node& loop, hir::Worklist& work) {
  for (const hir::Cell& cell : loop.cells()) {
    const hir::Node& carried = module.graph[cell.carried];
    const hir::Type& next = module.graph[cell.next].type;
    const bool turns_complex = next.is_complex && !carried.type.is_complex;
    const bool turns_vector = next.is_vector() && !carried.type.is_vector();
    if (turns_complex) module.states[carried.row()].is_complex = true;
    if (turns_vector) module.states[carried.row()].width = next.width;
    if (turns_complex || turns_vector) work.invalidate(cell.carried);
  }
}

void widen_array(hir::Module& module, hir::Id array, hir::Worklist& work) {
  hir::Buffer& buffer = module.buffers[module.graph[array].row()];
  if (!buffer.loop || is_complex(buffer.dtype)) return;
  buffer.dtype = DType::Complex128;  // Its precision is chosen with its first values.
  while (module.graph[array].op == hir::Op::Store) array = module.graph[array].operands[0];
  work.invalidate(array);
}

/// The width that an operation gives to its scalar operands.
int width_at(const hir::Module& module, const hir::Node& operation) {
  for (std::size_t i = 2; operation.op == hir::Op::Store && i < operation.operands.size(); ++i) {
    if (module.graph[operation.operands[i]].op == hir::Op::Colon)
      return static_cast<int>(module.colon_extent(operation.operands[0], i - 2));
  }
  return operation.type.width;
}

void widen_draws(hir::Module& module, std::size_t m, hir::Worklist& work) {
  const hir::Meeting& meeting = module.meetings[m];
  const int width = width_at(module, module.graph[meeting.operation]);
  if (width == hir::Type::kScalar || module.graph[meeting.operand].type.is_vector()) return;
  for (std::size_t d = meeting.first_draw; d < meeting.end_draw; ++d) {
    hir::Draw& draw = module.draws[d];
    if (m >= draw.last_meeting || draw.width != hir::Type::kScalar) continue;
    draw.width = width;
    work.invalidate(draw.node);
  }
}

}  // namespace

void infer_types(hir::Module& module) {
  if (module.states.empty() && module.draws.empty() && module.array_loops.empty()) return;
  std::multimap<hir::Id, std::size_t> meetings;
  for (const hir::Meeting& meeting : module.meetings)
    meetings.emplace(meeting.operation, meetings.size());
  hir::Worklist work(module.graph);
  while (const std::optional<hir::Id> id = work.next()) {
    const hir::Node& node = module.graph[*id];
    module.graph.type(*id) = hir::type_of(module, node);
    if (node.op == hir::Op::Loop) widen_state(module, node, work);
    if (node.op == hir::Op::Store && node.type.is_complex) widen_array(module, *id, work);
    for (auto [entry, end] = meetings.equal_range(*id); entry != end; ++entry)
      widen_draws(module, entry->second, work);
  }
}

}  // namespace gridjit::passes
