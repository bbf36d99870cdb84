#include "engine/backends/cpu/describe.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/backends/cpu/tiling.hpp"

namespace gridjit::cpu {

std::string describe_tiles(const backends::PlanText& plan, const runtime::CpuTarget& target) {
  if (plan.step.rank == 0) return "cpu: the interpreter computes the one point\n";
  const step::Work& work = plan.work;
  const Layout layout = plan_layout(plan.step, work);
  const KernelSpec spec(plan.step, target, layout);
  const Tiling tiling = choose_tiling(spec.step, spec.stages, layout, work, spec.lanes);
  std::vector<std::string> tile;
  for (const TiledLoop& loop : tiling.loops | std::views::reverse)
    tile.push_back(fmt::format("{} {}", loop.tile, plan.index_names[loop.index]));
  std::string text = fmt::format("cpu ({}, {} lanes): {} of {}, on {}\n", target.name, spec.lanes,
                                 backends::counted(static_cast<std::size_t>(tiling.tiles), "tile"),
                                 tile.empty() ? "1 point" : fmt::to_string(fmt::join(tile, " by ")),
                                 tiling.is_worth_threads ? "all threads" : "one thread");
  const auto innermost =
      std::ranges::find_if(layout.order.rbegin(), layout.order.rend(),
                           [&](std::size_t i) { return work.box[i].extent > 1; });
  if (!tiling.loops.empty() && tiling.loops[0].index != *innermost) {
    text += fmt::format("  {} runs innermost instead, since {} is too short to fill vectors\n",
                        plan.index_names[tiling.loops[0].index], plan.index_names[*innermost]);
  }
  for (std::size_t s = 0; s < spec.stages.size(); ++s) {
    const Stage& stage = spec.stages[s];
    std::set<std::string> copied;
    for (const ir::NodeId id : stage.inputs) {
      const ir::Node& node = plan.step.graph[id];
      if (node.op == ir::Op::Load &&
          !tiling.reads_in_place(plan.step, work, id, stage, tiling.runs[s]))
        copied.insert(plan.load_names[node.payload / 2]);
    }
    text += fmt::format("  per {}: {}, in runs along {}{}\n", plan.indices(stage.indices),
                        plan.operations(stage.nodes), plan.indices(tiling.runs[s]),
                        copied.empty() ? ""
                                       : fmt::format("; each tile copies {} into that order",
                                                     fmt::join(copied, ", ")));
  }
  return text;
}

std::string describe_contraction(const backends::PlanText& plan, const ContractionSpec& spec) {
  const RegisterTile& tile = spec.tile;
  std::string text = fmt::format("cpu ({}): totals in registers for {} {}", spec.kernel.target.name,
                                 tile.lanes, plan.index_names[tile.lane_index]);
  if (tile.row_index != 0)
    text += fmt::format(" by {} rows along {}", tile.rows, plan.indices(tile.row_index));
  if (tile.sliding != 0) text += ", which share their loads along " + plan.indices(tile.sliding);
  std::size_t packed = 0;
  for (const PackedTable& table : spec.tables) packed += table.values.size();
  const backends::PlanText widened{spec.step, plan.work, plan.order};
  return text + fmt::format("\n  per term: {}, on {} in place and {}\n",
                            widened.operations(spec.nodes),
                            backends::counted(spec.in_place.size(), "load"),
                            backends::counted(packed, "packed value"));
}

std::string describe_dots(const backends::PlanText& plan, const DotShape& shape,
                          const runtime::CpuTarget& target) {
  return fmt::format("cpu ({}, {} lanes): sums along {}, for {} rows of {} side by side\n",
                     target.name, shape.lanes, plan.index_names[shape.term_index], DotShape::kRows,
                     plan.index_names[shape.row_index]);
}

std::string describe_cells(const backends::PlanText& plan, const CellShape& shape,
                           const runtime::CpuTarget& target) {
  const auto names = [&](const std::vector<std::size_t>& loops) {
    ir::IndexSet indices = 0;
    for (const std::size_t index : loops) indices |= ir::only(index);
    return plan.indices(indices);
  };
  std::string text =
      fmt::format("cpu ({}, {} lanes): {} at a time along {}", target.name, shape.lanes,
                  backends::counted(static_cast<std::size_t>(shape.group), "cell"),
                  plan.index_names[shape.run]);
  if (!shape.unrolled.empty()) text += fmt::format(", with {} unrolled", names(shape.unrolled));
  return text + (shape.packs()
                     ? fmt::format("; packs the operands of all {}\n", names(shape.listed))
                     : "; loads are shuffled into place\n");
}

}  // namespace gridjit::cpu
