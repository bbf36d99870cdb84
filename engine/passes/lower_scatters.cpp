// Turns each scatter into a sum into bins, so that later passes know only reductions:
//
//   rho[cell[p], c] += q[p, c]    becomes    rho[k, c] += sum(q[p, c] for p if cell[p] in k)
//
// The new index k runs over all of its dimension. What sends a term there is a Place of the element
// as it is written, which has that element's bounds checks, and its wrap or clamp.
#include "engine/hir/traversal.hpp"
#include "engine/passes/passes.hpp"

namespace gridjit::passes {
namespace {

bool is_computed_subscript(const hir::Graph& graph, hir::Id subscript) {
  const hir::Node& node = graph.unaliased(subscript);
  if (node.op == hir::Op::Wrap || node.op == hir::Op::Clamp) return true;
  return node.op != hir::Op::Position && node.op != hir::Op::Axis && node.type.all() != 0;
}

bool is_scatter(const hir::Graph& graph, const hir::Node& node) {
  return node.op == hir::Op::Store && node.part() == 1 &&
         !graph.components(node.operands[1]).empty() &&
         std::ranges::any_of(node.operands.subspan(2),
                             [&](hir::Id id) { return is_computed_subscript(graph, id); });
}

hir::Id lower_scatter(hir::Builder& b, const hir::Node& store) {
  using hir::Id;
  using hir::Op;
  hir::Module& module = b.module;
  // Each is the element as it was, plus or minus a term.
  const std::vector<Id> updates = module.graph.components(store.operands[1]);
  std::vector<Id> terms;
  for (const Id update : updates) {
    const Id term = b[update].operands[1];
    terms.push_back(
        b[update].is(frontend::Operator::Add) ? term : b.unary(frontend::Operator::Negate, term));
  }
  std::vector left(store.operands.begin(), store.operands.end());
  std::vector filter{b.truth(true)};
  ir::IndexSet summed =
      b.type(store.operands[1]).all() & (module.space.named() | module.space.dimensions());
  // One that starts from an input has all of that, and not just the row that a constant names.
  const bool starts_from_input = b[b[updates[0]].operands[0]].row() != store.row();
  for (std::size_t d = 0; d + 2 < left.size(); ++d) {
    const bool is_constant = b.type(left[d + 2]).all() == 0 && b[left[d + 2]].op != Op::Colon;
    if (!is_computed_subscript(module.graph, left[d + 2]) && !(is_constant && starts_from_input)) {
      summed &= ~b.type(left[d + 2]).all();
      continue;
    }
    const std::size_t index = hir::IndexSpace::of_name(module.names.first_element_index + d);
    filter.push_back(b.add(Op::Place, hir::Row{index, d}, {b[updates[0]].operands[0]}));
    left[d + 2] = b.add(Op::Position, hir::Row{index});
  }
  std::vector reduce{b.vector(terms), b.add(Op::Filter, {}, filter)};
  for (std::size_t index = ir::kMostIndices; index-- > 0;) {
    if (ir::contains(summed, index))
      reduce.push_back(b.add(Op::For, hir::Row{index, module.label_of_index(index)}));
  }
  const Id sums = b.add(Op::Reduce, hir::Callee{ir::find_function("sum")}, reduce);
  std::vector<Id> values;
  for (const Id update : updates) {
    const hir::Node& element = b[b[update].operands[0]];
    std::vector at(element.operands.begin(), element.operands.end());
    for (const Id place : std::span(filter).subspan(1))
      at[1 + b[place].part()] = left[2 + b[place].part()];
    const Id before = module.add({Op::Read, element.attribute, at, {}, element.site});
    values.push_back(b.binary(frontend::Operator::Add, before,
                              b.add(Op::Component, hir::Row{0, values.size()}, {sums})));
  }
  left[1] = b.type(store.operands[1]).is_vector() ? b.vector(values) : values[0];
  return b.copy(store, left);
}

}  // namespace

void lower_scatters(hir::Module& module) {
  const auto scatters = [&](hir::Id id) { return is_scatter(module.graph, module.graph[id]); };
  if (std::ranges::none_of(module.statements, scatters)) return;
  hir::Builder b(module);
  hir::rewrite(b, [&](const hir::Node& node) {
    return is_scatter(module.graph, node) ? lower_scatter(b, node) : b.copy(node, node.operands);
  });
}

}  // namespace gridjit::passes
