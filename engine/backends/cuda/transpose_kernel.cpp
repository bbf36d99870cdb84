// The tiled kernel of a store, for operands that lie across the output.
//
// A block takes 32 rows by 32 columns. Its warps first run along the rows, where turned operands
// have their neighbours, and stage them in shared memory. They then run along the columns, where
// the output has its own. So in `v[i,j] = a[j,i]`, each load and each store of a warp covers 32
// adjacent elements. Past the edge of the box, a thread repeats the last point and stores nothing.
#include "engine/backends/cuda/addresses.hpp"
#include "engine/backends/cuda/emit_source.hpp"

namespace gridjit::cuda {
namespace {

/// Opens a loop of `turn` over a thread's points, and finds the indices of each.
void open_tile_turns(const Layout& layout, const Tiling& tiling, std::string_view warp_side,
                     std::string_view other_side, SourceWriter& w) {
  w.open_unrolled_loop("turn", tiling.rows.each);
  w.line("const unsigned own_{} = threadIdx.x % {};", warp_side, tiling.columns.threads);
  w.line("const unsigned own_{} = threadIdx.x / {} + turn * {};", other_side,
         tiling.columns.threads, tiling.rows.threads);
  w.line("const unsigned row = min(first_row + own_row, a.rows.value - 1);");
  w.line("const unsigned column = min(first_column + own_column, a.columns.value - 1);");
  write_indices(layout, tiling.sides.rows.indices, "row", w);
  write_indices(layout, tiling.sides.columns.indices, "column", w);
}

}  // namespace

std::string write_transpose(const step::Step& step, const Layout& layout, const Tiling& tiling,
                            Expressions& spelling, SourceWriter& w) {
  const TileSide& turned = tiling.rows;
  const auto type_of = [&](ir::NodeId id) { return type_name(step.graph[id].type); };
  const auto staged = [&](ir::NodeId id) {
    return fmt::format("staged{}[own_column * {} + own_row]", number(id), turned.pitch());
  };
  w.line("unsigned batch = own_block;");
  w.line("const unsigned first_column = split(batch, a.column_blocks) * {};",
         tiling.columns.length());
  w.line("const unsigned first_row = split(batch, a.row_blocks) * {};", turned.length());
  write_indices(layout, tiling.sides.batch(step), "batch", w);
  w.line("extern __shared__ double shared[];");
  for (std::size_t i = 0; i < turned.kept.size(); ++i) {
    w.line("{0}* const staged{1} = ({0}*)(shared + {2});", type_of(turned.kept[i]),
           number(turned.kept[i]), i * tiling.depth * turned.pitch());
  }
  open_tile_turns(layout, tiling, "row", "column", w);
  w.lines(spelling.define_with_branches(turned.nodes, turned.kept));
  for (const ir::NodeId id : turned.kept) w.line("{} = v{};", staged(id), number(id));
  w.close();
  w.line("__syncthreads();");

  w.line("");
  w.line("// No load may pass a store, so all the stores come last.");
  w.line("Element result[{}][{}];", turned.each, step.outputs.size());
  open_tile_turns(layout, tiling, "column", "row", w);
  for (const ir::NodeId id : turned.kept)
    w.line("const {} v{} = {};", type_of(id), number(id), staged(id));
  w.lines(spelling.define_with_branches(tiling.inner, tiling.roots));
  for (std::size_t c = 0; c < step.outputs.size(); ++c)
    w.line("result[turn][{}] = {};", c, spelling.stored(c));
  w.close();
  open_tile_turns(layout, tiling, "column", "row", w);
  w.line("if (row != first_row + own_row || column != first_column + own_column) continue;");
  open_output_loop(step, w);
  w.line("{}", store_output(step, layout, output_address(step, layout), "result[turn]"));
  w.close();
  w.close();
  return declare_stores(step, layout);
}

}  // namespace gridjit::cuda
