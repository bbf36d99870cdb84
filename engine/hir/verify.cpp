#include "engine/hir/verify.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

namespace gridjit::hir {
namespace {

/// Whether operand `i` of `node` may be `operand`.
bool takes(const Node& node, std::size_t i, const Node& operand, Level level) {
  const bool wants_array =
      i == 0 && node.op >= Op::Store && node.op <= Op::Entry && !node.is_only_subscript();
  if (wants_array != (operand.op == Op::Array || operand.op == Op::Store)) return false;
  if (wants_array) return operand.row() == node.row();
  if ((node.op == Op::Final && i == 0) != (operand.op == Op::Loop)) return false;
  if ((node.op == Op::Loop && i > 0 && i % 3 == 0) || (node.op == Op::Final && i == 1))
    return operand.op == Op::Carried;
  if (node.op == Op::For || (node.op == Op::Loop && i == 0)) return operand.op == Op::Count;
  if (node.op == Op::Reduce && i > 0)
    return i == 1 && node.flags.is_filtered ? operand.op == Op::Filter
                                            : operand.op == Op::For || operand.op == Op::Reduce;
  if (node.op == Op::Component) return operand.op == Op::Reduce || operand.op == Op::Diff;
  if (operand.is_only_subscript())
    return node.op == Op::Subscript || node.op == Op::Read || node.op == Op::Store;
  // Where a later pass refuses it, a vector may stand as a subscript or a count.
  return level < Level::Scalar || !operand.type.is_vector() || node.op >= Op::Varies ||
         (node.op >= Op::Store && node.op <= Op::Reduce) || node.op == Op::Diff;
}

bool holds_its_values(const Graph& graph, const Cell& cell) {
  const Type& state = graph[cell.carried].type;
  return std::ranges::all_of(std::array{cell.first, cell.next}, [&](Id value) {
    const Type& type = graph[value].type;
    return (state.is_complex || !type.is_complex) && (state.is_vector() || !type.is_vector());
  });
}

}  // namespace

void verify(const Module& module, Level level) {
  const Graph& graph = module.graph;
  for (const Id id : graph.ids()) {
    const Node& node = graph[id];
    const auto require = [&](bool holds, std::string_view rule) {
      if (!holds)
        throw std::logic_error(fmt::format("gridjit: node {} of the HIR {}", number(id), rule));
    };
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
      require(node.operands[i] < id, "comes before an operand");
      require(takes(node, i, graph[node.operands[i]], level), "has an operand of the wrong kind");
    }
    if (level < Level::Typed) continue;
    require(node.type == type_of(module, node), "has a stale type");
    for (const Cell& cell : node.op == Op::Loop ? node.cells() : std::vector<Cell>())
      require(holds_its_values(graph, cell), "has state that is too narrow");
    require(level < Level::Scalar || (node.op != Op::Builtin && node.op != Op::Subscript),
            "is not expanded");
    require(level < Level::Differentiated || node.op != Op::Diff, "is not differentiated");
  }
  if (std::ranges::any_of(module.statements, [&](Id id) { return graph[id].op != Op::Store; }))
    throw std::logic_error("gridjit: a statement of the HIR is no Store");
}

}  // namespace gridjit::hir
