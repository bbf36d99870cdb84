#include "engine/passes/numbers/ingredients.hpp"

#include "engine/hir/traversal.hpp"

namespace gridjit::passes {

ir::Ingredients ingredients_of(const ProgramBuilder& out, std::span<const hir::Id> values) {
  using hir::Op;
  const ir::Program& program = out.program;
  ir::Ingredients found;
  hir::walk({values.begin(), values.end()}, [&](hir::Id id) -> std::span<const hir::Id> {
    const hir::Node& node = out.node(id);
    const ir::IndexSet dimensions = node.type.all() & out.space.dimensions();
    // A derivative names the axes of its function and its variable, even if it has lost them.
    if (node.op == Op::Derivative) return node.operands.last(3);
    if (dimensions == 0 && !out.module.names.has_derivatives) return {};
    if (node.op == Op::Axis || node.op == Op::Position) found.axes |= dimensions;
    if (node.op == Op::Draw) found.has_draws = found.has_draws || dimensions != 0;
    if (node.op == Op::Broadcast && dimensions != 0) {
      found.dimensions |= dimensions;
      found.bare_reads.insert(program.graph[out.elements.at(id)].payload / 2);
    }
    if (node.op != Op::Reduce) return node.written_operands();
    if (dimensions == 0) return {};
    const ir::Reduction& inner = program.reductions[out.reductions.at(id)];
    const ir::IndexSet gone = inner.is_running ? 0 : inner.bound;
    const ir::IndexSet added =
        inner.is_running && !inner.takes_all ? inner.bound : inner.binned_set();
    found.axes |= (inner.term.axes & ~gone) | (added & out.space.axes());
    found.dimensions |= inner.term.dimensions & ~gone;
    found.has_draws = found.has_draws || inner.term.has_draws;
    for (const std::size_t read : inner.term.bare_reads) {
      if (!program.lies_along(read, gone)) found.bare_reads.insert(read);
    }
    return {};
  });
  return found;
}

void note_arrays_beside_vectors(ProgramBuilder& out, const hir::Node& beside) {
  ir::IndexSet of_vectors = 0;
  for (const hir::Id vector : beside.operands.subspan(1))
    of_vectors |= out.node(vector).type.all() & out.space.dimensions();
  const std::size_t components = out.node(beside.operands.back()).operands.size();
  for (const std::size_t read : ingredients_of(out, beside.operands.first(1)).bare_reads) {
    // With no axes, the vector's own arrays span the grid.
    const std::size_t rank = out.program.reads[read].subscripts.size();
    const bool spans_grid = out.space.rank() == 0 && of_vectors == ir::first_indices(rank);
    if (!spans_grid) out.program.reads_beside_vectors.emplace(read, components);
  }
}

}  // namespace gridjit::passes
