#include "engine/run/describe.hpp"

#include <map>
#include <ranges>
#include <set>
#include <vector>

#include <fmt/format.h>

#include "engine/backends/cpu/tiling.hpp"
#include "engine/backends/cuda/reduction_grid.hpp"
#include "engine/ir/functions.hpp"
#include "engine/ir/native.hpp"

namespace gridjit::run {
namespace {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

class Describer {
 public:
  Describer(const ir::Program& program, const fuse::Task& task, const step::Work& work)
      : program_(program),
        task_(task),
        step_(task.step),
        work_(work),
        layout_(step::choose_layout(step_, work)) {
    for (const std::size_t variable : task.variables)
      names_.push_back(program.variables[variable].name);
  }

  [[nodiscard]] std::string purpose(const fuse::Passes& passes, const ranges::Ranges& ranges,
                                    std::size_t task) const {
    std::string text = fmt::format("reduces {} over {}", counted(step_.sinks.size(), "value"),
                                   indices(step_.reduced));
    for (const fuse::Pass& pass : passes.passes) {
      const ir::Buffer& buffer = program_.buffers[program_.assignments[pass.first].target.buffer];
      if (std::ranges::count(pass.checks | std::views::values, task) > 0)
        text = "checks subscripts";
      if (pass.task != task) continue;
      text = fmt::format("stores {} of {}{}{}{}", counted(step_.sinks.size(), "component"),
                         dtype_name(buffer.dtype),
                         layout_.interleaved && step_.sinks.size() > 1 ? ", interleaved" : "",
                         buffer.name.empty() ? "" : " in " + buffer.name,
                         pass.first == pass.last ? ""
                                                 : fmt::format(", from {} statements in one pass",
                                                               pass.last - pass.first + 1));
    }
    for (std::size_t i = 0; i < step_.rank; ++i) {
      if (work_.box[i].extent < ranges.variables[task_.variables[i]].positions.size() &&
          !text.starts_with("checks")) {
        text += fmt::format(", in slabs along {}", names_[i]);
      }
    }
    return text + "\n";
  }

  [[nodiscard]] std::string loops() const {
    if (step_.rank == 0) return {};
    std::vector<std::string> parts;
    for (const std::size_t index : layout_.order) {
      parts.push_back(fmt::format(
          "{} ({}{})", names_[index], work_.box[index].extent,
          step_.folds() ? "" : fmt::format(", stride {}", work_.output.strides[index])));
    }
    std::string text = fmt::format("loops, outermost first, by the {} byte strides: {}\n",
                                   step_.folds() ? "inputs'" : "output's", fmt::join(parts, ", "));
    for (std::size_t set = 0; set < step_.stride_sets; ++set) {
      const auto load = static_cast<std::size_t>(
          std::ranges::find(step_.loads, set, &step::Load::stride_set) - step_.loads.begin());
      Strides strides;
      for (const std::size_t index : layout_.order)
        strides.push_back(work_.stride_sets[set][index]);
      text += fmt::format("  {} of {}, with the strides ({})\n",
                          counted(static_cast<std::size_t>(std::ranges::count(
                                      step_.loads, set, &step::Load::stride_set)),
                                  "load"),
                          name_of(task_.accesses[load]), fmt::join(strides, ", "));
    }
    for (const ir::Source source : task_.gathered)
      text += fmt::format("  gathers from {}\n", program_.buffers[source.buffer].name);
    return text;
  }

  [[nodiscard]] std::string cpu(const Machines& machines) const {
    if (step_.rank == 0) return "cpu: the interpreter computes the one point\n";
    const step::Step step = cpu::with_cheap_nodes_recomputed(step_, layout_.flattened);
    const std::vector<cpu::Stage> stages = cpu::assign_stages(step, layout_.interleaved);
    const cpu::Tiling tiling = cpu::choose_tiling(step, stages, layout_, work_, machines.cpu_lanes);
    std::vector<std::string> tile;
    for (const cpu::TiledLoop& loop : tiling.loops | std::views::reverse) {
      tile.push_back(fmt::format("{} {}", loop.tile, names_[loop.index]));
    }
    std::string text =
        fmt::format("cpu ({}, {} lanes): {} of {}, on {}\n", machines.cpu_target,
                    machines.cpu_lanes, counted(static_cast<std::size_t>(tiling.tiles), "tile"),
                    tile.empty() ? "1 point" : fmt::to_string(fmt::join(tile, " by ")),
                    tiling.is_worth_threads ? "all threads" : "one thread");
    const auto innermost =
        std::ranges::find_if(layout_.order | std::views::reverse, [&](std::size_t i) {
          return work_.box[i].extent > 1;
        }).base();
    if (!tiling.loops.empty() && tiling.loops[0].index != *(innermost - 1)) {
      text += fmt::format("  {} runs innermost instead, since {} is too short to fill vectors\n",
                          names_[tiling.loops[0].index], names_[*(innermost - 1)]);
    }
    for (std::size_t s = 0; s < stages.size(); ++s) {
      std::set<std::string> copied;
      for (const ir::NodeId id : stages[s].inputs) {
        if (step_.graph[id].op != ir::Op::Load ||
            tiling.reads_in_place(step_, work_, id, stages[s], tiling.runs[s]))
          continue;
        copied.insert(name_of(task_.accesses[step_.graph[id].payload / 2]));
      }
      text += fmt::format("  per {}: {}, in runs along {}{}\n", indices(stages[s].indices),
                          operations(stages[s].nodes), indices(tiling.runs[s]),
                          copied.empty() ? ""
                                         : fmt::format("; each tile copies {} into that order",
                                                       fmt::join(copied, ", ")));
    }
    return text;
  }

  [[nodiscard]] std::string cuda(const Machines& machines) const {
    const step::Layout layout = step::with_long_sweep(layout_, step_, work_);
    const cuda::Placement placement = cuda::place_nodes(step_, layout);
    if (step_.folds()) return cuda_reduction(machines, placement);
    std::size_t launches = 0;
    cuda::LaunchGrid grid;
    cuda::for_each_launch(step_, layout, work_, {step_, placement, work_, machines.gpu},
                          [&](const step::Work& part) {
                            if (launches++ == 0)
                              grid = cuda::choose_launch_grid(step_, layout, placement, part,
                                                              machines.gpu.multiprocessors);
                          });
    const std::size_t store_bytes =
        dtype_size(step_.output_dtype()) * (grid.lane_pitch == 1 ? placement.lanes : 1);
    std::string text = fmt::format(
        "cuda: {} launch{} of {} of {} threads; a thread takes {} of {}, in stores of {}\n",
        launches, launches == 1 ? "" : "es", counted(grid.blocks, "block"),
        cuda::launch_shape().threads, counted(grid.rows_per_block / grid.rows_per_step, "step"),
        counted(placement.lanes, "point"), counted(store_bytes, "byte"));
    if (step_.rank > 1) {
      text += fmt::format("  per {}, in shared memory: {}\n", names_[layout.order.front()],
                          operations(placement.rows.nodes));
      text += fmt::format("  per thread, in registers: {}\n", operations(placement.columns.nodes));
    }
    return text + fmt::format("  per point: {}\n", operations(placement.points));
  }

 private:
  [[nodiscard]] std::string cuda_reduction(const Machines& machines,
                                           const cuda::Placement& placement) const {
    std::size_t launches = 0;
    cuda::ReductionGrid grid;
    cuda::for_each_launch(step_, layout_, work_, {step_, placement, work_, machines.gpu},
                          [&](const step::Work& part) {
                            grid = cuda::choose_reduction_grid(step_, layout_, part,
                                                               machines.gpu.multiprocessors);
                            launches += grid.chunks > 1 ? 2 : 1;
                          });
    return fmt::format(
        "cuda: {} launch{}; each result takes {} in each of {}\n  per result: {}\n{}  per term: "
        "{}\n",
        launches, launches == 1 ? "" : "es", counted(grid.term_lanes, "thread"),
        counted(grid.chunks, "block"), operations(placement.columns.nodes),
        cuda::reduced_sweep(step_, layout_)
            ? fmt::format("  per sweep of {}: {}\n", counted(grid.sweep, "term"),
                          operations(placement.rows.nodes))
            : "",
        operations(placement.points));
  }

  [[nodiscard]] std::string name_of(const fuse::Access& access) const {
    return access.task ? "a reduction" : program_.buffers[access.source.buffer].name;
  }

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
    std::set<ir::LoopRun> runs;
    for (const ir::NodeId id : nodes) {
      const ir::Node& node = step_.graph[id];
      if (!node.is_source()) ++count;
      if (node.op == ir::Op::Call) ++calls[ir::callee(node).name()];
      if (node.op == ir::Op::Native) ++calls[ir::native_of(node).name];
      if (node.op == ir::Op::Repeat && runs.insert(ir::run_of(node)).second) ++calls["repeat"];
    }
    std::vector<std::string> parts;
    for (const auto& [name, times] : calls) parts.push_back(fmt::format("{} {}", times, name));
    return counted(count, "operation") +
           (parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", ")));
  }

  const ir::Program& program_;
  const fuse::Task& task_;
  const step::Step& step_;
  const step::Work& work_;
  std::vector<std::string> names_;
  step::Layout layout_;
};

}  // namespace

std::string describe(const ir::Program& program, const fuse::Passes& passes,
                     const ranges::Ranges& ranges, std::size_t task, const step::Work& work,
                     const Machines& machines) {
  const Describer describer(program, passes.tasks[task], work);
  return describer.purpose(passes, ranges, task) + describer.loops() + describer.cpu(machines) +
         describer.cuda(machines);
}

}  // namespace gridjit::run
