#include "engine/cpu/schedule.hpp"

#include <map>
#include <unordered_map>
#include <utility>

#include "engine/cpu/copy.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::cpu {
namespace {

using ir::IndexSet;
using ir::NodeId;
using runtime::kCacheLine;

class Scheduler {
 public:
  Scheduler(const Blueprint& blueprint, const plan::Work& work)
      : blueprint_(blueprint), graph_(blueprint.step.graph), work_(work) {
    plan::Layout layout = plan::choose_layout(blueprint.step, work);
    layout.interleaved = blueprint.interleaved;
    schedule_.lanes = blueprint.lanes;
    schedule_.tiling =
        plan::choose_tiling(blueprint.step, blueprint.stages, layout, work, blueprint.lanes);
  }

  Schedule run(std::span<StageFunction* const> functions) && {
    for (std::size_t s = 0; s < blueprint_.stages.size(); ++s) {
      add_stage(blueprint_.stages[s], schedule_.tiling.runs[s], functions[s]);
    }
    return std::move(schedule_);
  }

 private:
  [[nodiscard]] const std::vector<plan::TiledLoop>& loops() const { return schedule_.tiling.loops; }

  /// The last block of a run may reach past its end.
  std::size_t reserve(std::int64_t points, std::size_t element) {
    const std::size_t bytes =
        static_cast<std::size_t>(points + schedule_.lanes) * element + kSpreadSlack;
    const std::size_t offset = schedule_.scratch_bytes;
    schedule_.scratch_bytes += (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    return offset;
  }

  Place new_table(NodeId id, IndexSet indices) {
    const std::size_t element = ir::size_of(graph_[id].type);
    Place table{.offset = reserve(schedule_.tiling.tile_points(indices), element)};
    auto stride = static_cast<std::int64_t>(element);
    for (const plan::TiledLoop& loop : loops()) {
      const bool varies = ir::contains(indices, loop.index);
      table.strides.push_back(varies ? stride : 0);
      if (varies) stride *= loop.tile;
    }
    return table;
  }

  const Place& place_of(NodeId id) {
    const auto [entry, is_new] = places_.try_emplace(id);
    const ir::Node& node = graph_[id];
    if (is_new && node.indices == 0) {
      auto* value = const_cast<ir::Bits*>(&work_.uniforms[number(id)]);
      entry->second = {.memory = reinterpret_cast<std::byte*>(value),
                       .strides = Strides(loops().size())};
    } else if (is_new) {
      entry->second = new_table(id, node.indices);
      schedule_.tasks.push_back({node.indices, Fill{node, entry->second}});
    }
    return entry->second;
  }

  /// Where `id` has either one value for the whole run or one for each point of it.
  Place place_for_run(NodeId id, IndexSet run) {
    const IndexSet own = graph_[id].indices;
    if ((own & run) == 0 || ir::is_subset(run, own)) return place_of(id);
    const auto [entry, is_new] = spread_.try_emplace({id, run});
    if (is_new) {
      entry->second = new_table(id, own | run);
      Spread spread{place_of(id), entry->second, ir::size_of(graph_[id].type)};
      schedule_.tasks.push_back({own, std::move(spread)});
    }
    return entry->second;
  }

  void add_stage(const plan::Stage& stage, IndexSet run, StageFunction* function) {
    Compute compute{.function = function};
    for (std::size_t depth = 0; depth < loops().size(); ++depth) {
      const std::size_t index = loops()[depth].index;
      if (!ir::contains(stage.indices, index)) continue;
      (ir::contains(run, index) ? compute.run : compute.rows).push_back(depth);
    }
    for (const NodeId id : stage.inputs) {
      compute.inputs.push_back(place_for_run(id, run));
      compute.masks.push_back((graph_[id].indices & run) == 0 ? 0 : -1);
    }
    if (stage.first_component) {
      add_stores(stage, run, compute);
    } else {
      for (const NodeId id : stage.outputs) {
        compute.outputs.push_back(places_[id] = new_table(id, stage.indices));
      }
    }
    schedule_.tasks.push_back({stage.indices, std::move(compute)});
  }

  void add_stores(const plan::Stage& stage, IndexSet run, Compute& compute) {
    const plan::Output& output = work_.output;
    compute.point_bytes = plan::point_bytes(blueprint_.step, blueprint_.interleaved);
    Place place;
    for (const plan::TiledLoop& loop : loops()) place.strides.push_back(output.strides[loop.index]);
    for (std::size_t c = 0; c < (blueprint_.interleaved ? 1 : stage.outputs.size()); ++c) {
      const auto component = static_cast<std::int64_t>(stage.first_component.value_or(0) + c);
      place.memory = output.data + component * output.component_stride;
      compute.outputs.push_back(place);
    }
    compute.delivery = choose_delivery(compute, place.strides);
    schedule_.streams = schedule_.streams || compute.delivery == Compute::Delivery::Streaming;
    const bool is_scattered = compute.delivery == Compute::Delivery::Scattered;
    for (std::size_t c = 0; c < compute.outputs.size(); ++c) {
      compute.buffers.push_back(
          reserve(is_scattered ? schedule_.tiling.tile_points(run) : 0, compute.point_bytes));
    }
  }

  [[nodiscard]] Compute::Delivery choose_delivery(const Compute& compute,
                                                  const Strides& strides) const {
    auto dense = static_cast<std::int64_t>(compute.point_bytes);
    for (const std::size_t depth : compute.run) {
      if (strides[depth] != dense) return Compute::Delivery::Scattered;
      dense *= loops()[depth].tile;
    }
    const ir::Step& step = blueprint_.step;
    const std::size_t scalar = dtype_size(step.dtype);
    const bool is_large = static_cast<std::size_t>(work_.points()) * step.stores.size() * scalar >
                          runtime::streaming_threshold();
    const bool fills_lines = static_cast<std::size_t>(schedule_.lanes) * scalar % kCacheLine == 0;
    const bool aligns_together =
        compute.outputs.size() == 1 ||
        work_.output.component_stride % static_cast<std::int64_t>(kCacheLine) == 0;
    return is_large && fills_lines && aligns_together ? Compute::Delivery::Streaming
                                                      : Compute::Delivery::Direct;
  }

  const Blueprint& blueprint_;
  const ir::Graph& graph_;
  const plan::Work& work_;
  Schedule schedule_;
  std::unordered_map<NodeId, Place> places_;
  std::map<std::pair<NodeId, IndexSet>, Place> spread_;
};

}  // namespace

Schedule make_schedule(const Blueprint& blueprint, std::span<StageFunction* const> functions,
                       const plan::Work& work) {
  return Scheduler(blueprint, work).run(functions);
}

}  // namespace gridjit::cpu
