#include "engine/backends/cpu/schedule.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "engine/backends/cpu/copy.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::cpu {
namespace {

using ir::IndexSet;
using ir::NodeId;
using runtime::kCacheLine;

class Scheduler {
 public:
  Scheduler(const KernelSpec& spec, const step::Work& work)
      : spec_(spec), graph_(spec.step.graph), work_(work) {
    Layout layout = plan_layout(spec.step, work);
    layout.interleaved = spec.interleaved;
    schedule_.step = &spec.step;
    schedule_.lanes = spec.lanes;
    // A first block may begin before its table.
    reserve(0, dtype_size(DType::Complex128));
    schedule_.tiling = choose_tiling(spec.step, spec.stages, layout, work, spec.lanes);
  }

  Schedule run(std::span<StageFunction* const> functions) && {
    for (std::size_t s = 0; s < spec_.stages.size(); ++s) {
      add_stage(spec_.stages[s], schedule_.tiling.runs[s], functions[s]);
    }
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] const std::vector<TiledLoop>& loops() const { return schedule_.tiling.loops; }

  /// The last block of a run may reach past its end.
  std::size_t reserve(std::int64_t points, std::size_t element) {
    const std::size_t bytes =
        static_cast<std::size_t>(points + schedule_.lanes) * element + kSpreadSlack;
    const std::size_t offset = schedule_.scratch_bytes;
    schedule_.scratch_bytes += (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    return offset;
  }

  Location new_table(std::size_t element, IndexSet indices) {
    Location table{.at = reserve(schedule_.tiling.tile_points(indices), element)};
    auto stride = static_cast<std::int64_t>(element);
    for (const TiledLoop& loop : loops()) {
      const bool varies = ir::contains(indices, loop.index);
      table.strides.push_back(varies ? stride : 0);
      if (varies) stride *= loop.tile;
    }
    return table;
  }

  [[nodiscard]] Location in_memory(Location::Kind kind, std::size_t at,
                                   const Strides& by_index) const {
    Location location{kind, at};
    for (const TiledLoop& loop : loops()) location.strides.push_back(by_index[loop.index]);
    return location;
  }

  const Location& location_of(NodeId id) {
    const auto [entry, is_new] = locations_.try_emplace(id);
    const ir::Node& node = graph_[id];
    if (is_new && node.indices == 0) {
      entry->second = {Location::Kind::Uniform, number(id), Strides(loops().size())};
    } else if (is_new && node.op == ir::Op::Load) {
      entry->second = in_memory(Location::Kind::Load, node.payload / 2,
                                work_.stride_sets[spec_.step.load_of(node).stride_set]);
    } else if (is_new) {
      entry->second = new_table(ir::size_of(node.type), node.indices);
      schedule_.actions.push_back({node.indices, Fill{node, entry->second}});
    }
    return entry->second;
  }

  /// Where `id` has either one value for the whole run or one for each point of it.
  Location location_for_run(NodeId id, const Stage& stage, IndexSet run) {
    const ir::Node& node = graph_[id];
    const bool is_load = node.op == ir::Op::Load;
    if (is_load ? schedule_.tiling.reads_in_place(spec_.step, work_, id, stage, run)
                : (node.indices & run) == 0 || ir::is_subset(run, node.indices)) {
      return location_of(id);
    }
    for (const NodeId whole : stage.inputs) {
      if (!is_load || graph_[whole].op != ir::Op::Load || graph_[whole].indices == node.indices ||
          !ir::is_subset(node.indices, graph_[whole].indices))
        continue;
      if (const std::optional<Location> within = location_within(id, whole, stage, run))
        return *within;
    }
    // The two parts of a complex element share a table.
    const auto [entry, is_new] =
        spread_.try_emplace({is_load, is_load ? node.payload / 2 : number(id), run});
    if (is_new) {
      entry->second = new_table(spec_.step.size_in_memory(id), node.indices | run);
      Spread spread{location_of(id), entry->second, spec_.step.size_in_memory(id)};
      schedule_.actions.push_back({node.indices, std::move(spread)});
    }
    return entry->second;
  }

  /// Where the load `part` lies in the table of the load `whole`, as a row of a small matrix does.
  /// That takes a run along one loop, and a whole whose other loops are dense and lie in the tile.
  std::optional<Location> location_within(NodeId part, NodeId whole, const Stage& stage,
                                          IndexSet run) {
    const auto element = static_cast<std::int64_t>(spec_.step.size_in_memory(part));
    if (loops().empty() || run != ir::only(loops()[0].index) ||
        spec_.step.size_in_memory(whole) != spec_.step.size_in_memory(part))
      return std::nullopt;
    const Location inner = location_of(part);
    const Location outer = location_of(whole);
    const std::int64_t first = distance_between(work_, inner.at, outer.at);
    std::int64_t last = first;
    std::int64_t cell = element;
    bool fits = inner.strides[0] == outer.strides[0] && first >= 0 && first % element == 0;
    for (std::size_t depth = 1; depth < loops().size(); ++depth) {
      const TiledLoop& loop = loops()[depth];
      if (!ir::contains(graph_[whole].indices, loop.index)) continue;
      fits = fits && outer.strides[depth] == cell && loop.tile == loop.extent &&
             inner.strides[depth] >= 0 && inner.strides[depth] % element == 0;
      if (!fits) return std::nullopt;
      cell *= loop.extent;
      last += inner.strides[depth] * (loop.extent - 1);
    }
    if (!fits || last >= cell) return std::nullopt;
    Location location = location_for_run(whole, stage, run);
    if (location.kind != Location::Kind::Table) return std::nullopt;
    schedule_.shared_loads.push_back({inner.at, outer.at, first});
    location.at += static_cast<std::size_t>(first * loops()[0].tile);
    for (std::size_t depth = 1; depth < loops().size(); ++depth)
      location.strides[depth] = inner.strides[depth] * loops()[0].tile;
    return location;
  }

  void add_input(NodeId id, const Stage& stage, IndexSet run, Compute& compute) {
    const Location location = location_for_run(id, stage, run);
    const bool is_masked = !stage.needs_whole_run(spec_.step, id);
    const bool varies = !is_masked || std::ranges::any_of(compute.run, [&](std::size_t depth) {
      return location.strides[depth] != 0;
    });
    const std::size_t element = spec_.step.size_in_memory(id);
    compute.input_bytes.push_back(varies ? static_cast<std::int64_t>(element) : 0);
    if (varies && location.kind != Location::Kind::Table) {
      Borrowed& borrowed =
          compute.borrowed.emplace_back(Borrowed{compute.inputs.size(), reserve(0, element), 0, 0});
      for (std::size_t depth = 0; depth < loops().size(); ++depth) {
        const std::int64_t reach = location.strides[depth] * (loops()[depth].extent - 1);
        (reach < 0 ? borrowed.lowest : borrowed.highest) += reach;
      }
    }
    compute.inputs.push_back(location);
    compute.hints.push_back(is_masked && varies ? -1 : 0);
    if (prefetches(spec_.step, id) && !loops().empty()) {
      const Location& source = location_of(id);
      Lookahead next{compute.inputs.size() - 1, source, loops()[0].tile * source.strides[0],
                     Strides(loops().size())};
      auto dense = static_cast<std::int64_t>(element);
      for (std::size_t depth = 0; depth < loops().size() && location.kind == Location::Kind::Table;
           ++depth) {
        next.steps[depth] = dense < next.bytes ? dense - location.strides[depth] : 0;
        dense *= loops()[depth].tile;
      }
      compute.lookaheads.push_back(std::move(next));
    }
  }

  void add_stage(const Stage& stage, IndexSet run, StageFunction* function) {
    runtime::checkpoint();
    Compute compute{.function = function};
    for (std::size_t depth = 0; depth < loops().size(); ++depth) {
      const std::size_t index = loops()[depth].index;
      if (!ir::contains(stage.indices, index)) continue;
      (ir::contains(run, index) ? compute.run : compute.rows).push_back(depth);
    }
    for (const NodeId id : stage.inputs) add_input(id, stage, run, compute);
    compute.needs_true_lanes = std::ranges::any_of(stage.nodes, [&](NodeId id) {
      const ir::Op op = graph_[id].op;
      return op == ir::Op::Gather || op == ir::Op::Native || op == ir::Op::Repeat;
    });
    if (stage.first_component && !spec_.step.folds()) {
      add_stores(stage, std::move(compute));
      return;
    }
    const IndexSet summed = stage.first_component ? schedule_.tiling.summed : 0;
    if (summed != 0) compute.delivery = Compute::Delivery::Summed;
    for (const NodeId id : stage.outputs) {
      compute.outputs.push_back(new_table(ir::size_of(graph_[id].type), stage.indices & ~summed));
      compute.output_bytes.push_back(static_cast<std::int64_t>(ir::size_of(graph_[id].type)));
      if (!stage.first_component) locations_[id] = compute.outputs.back();
    }
    if (stage.first_component) schedule_.terms = compute.outputs;
    schedule_.actions.push_back({stage.indices, std::move(compute)});
  }

  void add_stores(const Stage& stage, Compute compute) {
    const step::Step& step = spec_.step;
    const std::size_t point_bytes = step::point_bytes(step, spec_.interleaved);
    const std::size_t count = spec_.interleaved ? 1 : stage.outputs.size();
    const bool is_large = static_cast<std::size_t>(work_.points()) * step.outputs.size() *
                              dtype_size(step.output_dtype()) >
                          runtime::streaming_threshold();
    schedule_.streams = is_large;
    std::vector<CopyOut> copies;
    for (std::size_t c = 0; c < count; ++c) {
      compute.outputs.push_back(in_memory(
          Location::Kind::Store, stage.first_component.value_or(0) + c, work_.output.strides));
      compute.output_bytes.push_back(static_cast<std::int64_t>(point_bytes));
      if (is_contiguous(compute.run, compute.outputs[c], point_bytes)) continue;
      copies.push_back(
          {new_table(point_bytes, stage.indices), compute.outputs[c], point_bytes, is_large});
      compute.outputs[c] = copies.back().table;
    }
    const bool fills_lines =
        static_cast<std::size_t>(schedule_.lanes) * dtype_size(step.output_dtype()) % kCacheLine ==
        0;
    const bool aligns_together =
        count == 1 || (step.parts() == 1 &&
                       work_.output.component_stride % static_cast<std::int64_t>(kCacheLine) == 0);
    compute.delivery = is_large && copies.empty() && fills_lines && aligns_together
                           ? Compute::Delivery::Streaming
                           : Compute::Delivery::Direct;
    schedule_.actions.push_back({stage.indices, std::move(compute)});
    for (CopyOut& copy : copies) schedule_.actions.push_back({stage.indices, std::move(copy)});
  }

  [[nodiscard]] bool is_contiguous(const Depths& run, const Location& location,
                                   std::size_t element) const {
    auto dense = static_cast<std::int64_t>(element);
    for (const std::size_t depth : run) {
      if (location.strides[depth] != dense) return false;
      dense *= loops()[depth].tile;
    }
    return true;
  }

  const KernelSpec& spec_;
  const ir::Graph& graph_;
  const step::Work& work_;
  Schedule schedule_;
  std::unordered_map<NodeId, Location> locations_;
  std::map<std::tuple<bool, std::size_t, IndexSet>, Location> spread_;
};

}  // namespace

Schedule make_schedule(const KernelSpec& spec, std::span<StageFunction* const> functions,
                       const step::Work& work) {
  return Scheduler(spec, work).run(functions);
}

}  // namespace gridjit::cpu
