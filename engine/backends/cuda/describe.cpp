#include "engine/backends/cuda/describe.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "engine/backends/cuda/launch_grid.hpp"
#include "engine/backends/cuda/tile_grid.hpp"

namespace gridjit::cuda {
namespace {

using backends::counted;
using backends::PlanText;

std::string describe_map(const PlanText& plan, const Layout& layout, const Placement& placement,
                         const LaunchGrid& grid) {
  const step::Step& step = plan.step;
  const std::size_t elements = std::max<std::size_t>(grid.lane_pitch == 1 ? placement.lanes : 1,
                                                     stores_pairs(step, layout) ? 2 : 1);
  std::string text = fmt::format(
      "map kernel, in {} of {} threads; a thread takes {} of {}, in stores of {}\n",
      counted(grid.blocks, "block"), launch_shape().threads,
      counted(grid.rows_per_block / grid.rows_per_step, "step"), counted(placement.lanes, "point"),
      counted(elements * dtype_size(step.output_dtype()), "byte"));
  if (grid.loads_wide != 0) text += "  a thread reads its points of an array in one load\n";
  if (grid.bands.value > 1)
    text +=
        fmt::format("  warps alternate between {} bands, which share loads\n", grid.bands.value);
  if (step.rank > 1) {
    text +=
        fmt::format("  per {}, in shared memory: {}\n  per thread, in registers: {}\n",
                    plan.index_names[layout.order.front()], plan.operations(placement.rows.nodes),
                    plan.operations(placement.columns.nodes));
  }
  return text + fmt::format("  per point: {}\n", plan.operations(placement.points));
}

std::string describe_reduction(const PlanText& plan, const Layout& layout,
                               const Placement& placement, const ReductionGrid& grid) {
  std::string text =
      fmt::format("reduction kernel; each result takes {} in each of {}\n  per result: {}\n",
                  counted(grid.term_lanes, "thread"), counted(grid.chunks, "block"),
                  plan.operations(placement.columns.nodes));
  if (reduced_sweep(plan.step, layout)) {
    text += fmt::format("  per sweep of {}: {}\n", counted(grid.sweep, "term"),
                        plan.operations(placement.rows.nodes));
  }
  return text + fmt::format("  per term: {}\n", plan.operations(placement.points));
}

std::string describe_tiles(const PlanText& plan, const Tiling& tiling, const TileGrid& grid) {
  const Sides& sides = tiling.sides;
  std::string tile = fmt::format("{} {}", tiling.rows.length(), plan.indices(sides.rows.indices));
  if (sides.columns.indices != 0)
    tile += fmt::format(" by {} {}", tiling.columns.length(), plan.indices(sides.columns.indices));
  const auto staged = [&](const TileSide& side, ir::IndexSet indices) -> std::string {
    if (side.kept.empty()) return {};
    return fmt::format("  per {}, in shared memory: {}, from {}\n",
                       plan.indices(indices | plan.step.reduced),
                       counted(side.kept.size(), "value"), plan.operations(side.nodes));
  };
  if (!plan.step.folds()) {
    return fmt::format("transpose kernel, in {} of {}\n{}  per point: {}\n",
                       counted(grid.blocks(), "tile"), tile,
                       staged(tiling.rows, sides.rows.indices | sides.columns.indices),
                       plan.operations(tiling.inner));
  }
  std::size_t products = 0;
  for (const std::optional<FusedProduct>& each : tiling.products) products += each ? 1U : 0U;
  return fmt::format(
      "contraction kernel, in {} of {}; each tile takes {}, and a thread {}\n"
      "  per result: {}\n{}{}  per term, in stages of {}: {} and {}\n",
      counted(grid.blocks() / grid.chunks, "tile"), tile, counted(grid.chunks, "block"),
      counted(std::size_t{tiling.rows.each} * tiling.columns.each, "result"),
      plan.operations(tiling.fixed.nodes), staged(tiling.rows, sides.rows.indices),
      staged(tiling.columns, sides.columns.indices), tiling.depth, plan.operations(tiling.inner),
      counted(products, "fused product"));
}

}  // namespace

std::string describe_launches(const PlanText& plan, const Layout& layout,
                              const Placement& placement, const runtime::GpuSpeed& gpu) {
  const step::Step& step = plan.step;
  std::size_t launches = 0;
  std::string kernel;
  const auto count = [&](const step::Work& part) {
    std::uint32_t chunks = 1;
    if (placement.tiling) {
      const TileGrid grid = choose_tile_grid(step, *placement.tiling, part, gpu.multiprocessors);
      chunks = grid.chunks;
      if (launches == 0) kernel = describe_tiles(plan, *placement.tiling, grid);
    } else if (step.folds()) {
      const ReductionGrid grid = choose_reduction_grid(step, layout, part, gpu.multiprocessors);
      chunks = grid.chunks;
      if (launches == 0) kernel = describe_reduction(plan, layout, placement, grid);
    } else if (launches == 0) {
      kernel = describe_map(plan, layout, placement,
                            choose_launch_grid(step, layout, placement, part, gpu.multiprocessors));
    }
    launches += chunks > 1 ? 2 : 1;
  };
  for_each_launch(step, layout, placement, plan.work, {step, placement, plan.work, gpu}, count);
  return fmt::format("cuda: {} launch{} of the {}", launches, launches == 1 ? "" : "es", kernel);
}

}  // namespace gridjit::cuda
