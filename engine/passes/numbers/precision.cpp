#include "engine/passes/numbers/precision.hpp"

#include <algorithm>
#include <vector>

#include "engine/passes/numbers/liveness.hpp"

namespace gridjit::passes {
namespace {

using ir::NodeId;
using ir::Op;

/// Whether an index enters the node's value as a number, and not as a subscript or by a comparison.
bool has_index(const ir::Program& program, const ir::Node& node, const std::vector<bool>& earlier) {
  if (node.op == Op::Position) return true;
  if (node.type == ir::Type::Bool || node.op == Op::Element) return false;
  if (node.op == Op::Project && program.graph[node.slots[0]].op == Op::Reduce)
    return earlier[number(program.graph[node.slots[0]].slots[1])];
  if (node.op == Op::Carried || node.op == Op::Project) return node.type == ir::Type::Int;
  if (node.op == Op::Reduce) return earlier[number(node.slots[0])];
  return std::ranges::any_of(node.slots, [&](NodeId id) { return earlier[number(id)]; });
}

/// Whether float32 holds every value of this type, or of its parts.
bool is_exact_in_single(DType dtype) {
  return ir::type_of(dtype) == ir::Type::F32 || dtype_size(dtype) <= 2;
}

}  // namespace

bool may_stay_single(const ir::Program& program) {
  const std::vector<bool> is_live = find_live(program, stores_of(program));
  const std::vector<bool> is_value = find_live(program, stores_of(program), Op::Element);
  std::vector<bool> with_index;
  bool has_singles = false;
  for (const NodeId id : program.graph.ids()) {
    const ir::Node& node = program.graph[id];
    with_index.push_back(is_live[number(id)] && has_index(program, node, with_index));
    if (!is_live[number(id)]) continue;
    if (node.op == Op::Coordinate || (with_index.back() && node.type == ir::Type::F32))
      return false;
    if (node.op != Op::Element) continue;
    const ir::Source source = program.reads[node.payload / 2].source;
    const ir::Buffer& buffer = program.buffers[source.buffer];
    if (is_exact_in_single(buffer.dtype) || buffer.is_local ||
        buffer.kind == ir::Buffer::Kind::Edges)
      continue;
    // Integers that the formula has made, or that only serve in subscripts, count as indices do.
    if (node.type != ir::Type::Int || (source.version == 0 && is_value[number(id)])) return false;
    with_index.back() = true;
  }
  for (const ir::Read& read : program.reads) {
    has_singles =
        has_singles || (read.source.version == 0 &&
                        ir::type_of(program.buffers[read.source.buffer].dtype) == ir::Type::F32);
  }
  return has_singles;
}

}  // namespace gridjit::passes
