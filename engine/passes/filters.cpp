#include "engine/passes/filters.hpp"

#include <fmt/format.h>

#include "engine/hir/traversal.hpp"
#include "engine/passes/builtins.hpp"

namespace gridjit::passes {

hir::Id bin(hir::Builder& b, hir::Id value, hir::Id axis) {
  hir::Module& module = b.module;
  const std::optional<std::size_t> which = module.axis_named(axis);
  if (!which || module.graph.unaliased(axis).op != hir::Op::Axis)
    hir::refuse(
        "'in' takes the name of an axis, whose cells are the bins; for a test, write lo <= v < hi");
  if (b.type(value).is_vector() || b.type(value).is_complex)
    hir::refuse(
        "a cell holds one real number; give each part an axis, as in v[0] in x and v[1] in y");
  const hir::Builder::With exact(b, {.is_passive = true, .in_double = true});
  const hir::Row index{module.space.of_axis(*which)};
  if (module.signature.axes[*which].is_uniform) return b.add(hir::Op::Bin, index, {value});
  // A term may use the coordinate of its cell.
  array_named(b, axis);
  const hir::Id edges = module.array(
      {{.kind = ir::Buffer::Kind::Edges, .which = *which, .name = module.names.axes[*which]},
       {hir::OperandType::kAnyExtent}});
  const hir::Id mirrored =
      b.binary(frontend::Operator::Multiply, value, b.add(hir::Op::Direction, hir::Row{*which}));
  return b.add(hir::Op::Bin, index,
               {value, b.add(hir::Op::Search, hir::Row{b[edges].row()}, {edges, mirrored})});
}

hir::Id filter(hir::Builder& b, hir::Id condition) {
  if (b.type(condition).is_vector())
    hir::refuse("a filter is one condition, not a vector; write any(...) or all(...)");
  std::vector operands{condition};
  hir::walk({condition}, [&](hir::Id id) {
    if (b[id].op == hir::Op::Bin) operands.push_back(id);
    return b[id].is_and() ? b[id].operands : std::span<const hir::Id>();
  });
  return b.add(hir::Op::Filter, {}, operands);
}

void refuse_derivative_along_totals(const hir::Module& module, hir::Id f, hir::Id variable) {
  if (module.graph[variable].op != hir::Op::Axis) return;
  const ir::IndexSet axis = ir::only(module.space.of_axis(module.graph[variable].row()));
  hir::walk({f}, [&](hir::Id id) -> std::span<const hir::Id> {
    const hir::Node& node = module.graph[id];
    if ((node.type.all() & axis) == 0) return {};
    if (node.op != hir::Op::Reduce ||
        ((node.function().is_running ? module.bound_set(node) : module.binned_set(node)) & axis) ==
            0)
      return node.operands;
    hir::refuse(
        fmt::format("this {} has values only at the points of {}, so it has no derivative by that; "
                    "assign it to an array, and write a stencil",
                    node.function().name(), module.names.axes[module.graph[variable].row()]));
  });
}

}  // namespace gridjit::passes
