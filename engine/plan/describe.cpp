#include "engine/plan/describe.hpp"

#include <map>
#include <ranges>
#include <vector>

#include <fmt/format.h>

#include "engine/ir/functions.hpp"
#include "engine/plan/launch_grid.hpp"
#include "engine/plan/tiling.hpp"

namespace gridjit::plan {
namespace {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

class Describer {
 public:
  Describer(const ir::Step& step, const Work& work, std::span<const std::string> names)
      : step_(step), work_(work), names_(names), layout_(choose_layout(step, work)) {}

  [[nodiscard]] std::string loops() const {
    std::vector<std::string> parts;
    for (const std::size_t index : layout_.order) {
      parts.push_back(fmt::format("{} ({}, stride {})", names_[index], work_.box[index].extent,
                                  work_.output.strides[index]));
    }
    std::string text =
        fmt::format("stores {} of {}{}\n", counted(step_.stores.size(), "component"),
                    dtype_name(step_.dtype), layout_.interleaved ? ", interleaved" : "");
    if (parts.empty()) return text;
    return text + fmt::format("loops, outermost first, by the output's byte strides: {}\n",
                              fmt::join(parts, ", "));
  }

  [[nodiscard]] std::string cpu(const Machines& machines) const {
    if (step_.rank == 0) return "cpu: the interpreter computes the one point\n";
    const std::vector<Stage> stages = assign_stages(step_, layout_.interleaved);
    const Tiling tiling = choose_tiling(step_, stages, layout_, work_, machines.cpu_lanes);
    std::vector<std::string> tile;
    for (const TiledLoop& loop : tiling.loops | std::views::reverse) {
      tile.push_back(fmt::format("{} {}", loop.tile, names_[loop.index]));
    }
    std::string text =
        fmt::format("cpu ({}, {} lanes): {} of {}, on {}\n", machines.cpu_target,
                    machines.cpu_lanes, counted(static_cast<std::size_t>(tiling.tiles), "tile"),
                    tile.empty() ? "1 point" : fmt::to_string(fmt::join(tile, " by ")),
                    tiling.is_worth_threads ? "all threads" : "one thread");
    for (std::size_t s = 0; s < stages.size(); ++s) {
      text += fmt::format("  per {}: {}, in runs along {}\n", indices(stages[s].indices),
                          operations(stages[s].nodes), indices(tiling.runs[s]));
    }
    return text;
  }

  [[nodiscard]] std::string cuda(const Machines& machines) const {
    const Placement placement = place_nodes(step_, layout_);
    std::size_t launches = 0;
    LaunchGrid grid;
    for_each_launch(layout_, work_, [&](const Work& part) {
      if (launches++ == 0)
        grid = choose_launch_grid(step_, layout_, placement, part, machines.multiprocessors);
    });
    const std::size_t store_bytes =
        dtype_size(step_.dtype) * (grid.lane_pitch == 1 ? placement.lanes : 1);
    std::string text = fmt::format(
        "cuda: {} launch{} of {} of {} threads; a thread takes {} of {}, in stores of {}\n",
        launches, launches == 1 ? "" : "es", counted(grid.blocks, "block"), kBlockThreads,
        counted(grid.rows_per_block / grid.rows_per_step, "step"),
        counted(placement.lanes, "point"), counted(store_bytes, "byte"));
    if (step_.rank > 1) {
      text += fmt::format("  per {}, in shared memory: {}\n", names_[layout_.order.front()],
                          operations(placement.rows.nodes));
      text += fmt::format("  per thread, in registers: {}\n", operations(placement.columns.nodes));
    }
    return text + fmt::format("  per point: {}\n", operations(placement.points));
  }

 private:
  [[nodiscard]] std::string indices(ir::IndexSet set) const {
    std::vector<std::string_view> members;
    for (const std::size_t index : layout_.order) {
      if (ir::contains(set, index)) members.emplace_back(names_[index]);
    }
    return fmt::format("({})", fmt::join(members, ", "));
  }

  [[nodiscard]] std::string operations(std::span<const ir::NodeId> nodes) const {
    std::size_t count = 0;
    std::map<std::string_view, int> calls;
    for (const ir::NodeId id : nodes) {
      const ir::Node& node = step_.graph[id];
      if (!node.is_source()) ++count;
      if (node.op == ir::Op::Call) ++calls[ir::callee(node).name()];
    }
    std::vector<std::string> parts;
    for (const auto& [name, times] : calls) parts.push_back(fmt::format("{} {}", times, name));
    return counted(count, "operation") +
           (parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", ")));
  }

  const ir::Step& step_;
  const Work& work_;
  std::span<const std::string> names_;
  Layout layout_;
};

}  // namespace

std::string describe(const ir::Step& step, const Work& work, std::span<const std::string> names,
                     const Machines& machines) {
  const Describer describer(step, work, names);
  if (work.points() == 0) return describer.loops() + "there are no points to compute\n";
  return describer.loops() + describer.cpu(machines) + describer.cuda(machines);
}

}  // namespace gridjit::plan
