#include "engine/backends/cuda/placement.hpp"

#include <algorithm>

#include "engine/backends/cuda/launch_shape.hpp"
#include "engine/step/cost.hpp"

namespace gridjit::cuda {
namespace {

using ir::NodeId;

constexpr std::size_t kMostKept = 32;
/// The values that a thread can hold across its lanes without spilling.
constexpr std::size_t kRegisterValues = 48;
constexpr std::size_t kMostUnrolledNodes = 400;
constexpr std::ptrdiff_t kMostHeldLoads = 12;
constexpr std::size_t kMostStreams = 8;

/// Those that `is_inside`, and that are stored or used by a varying node that is not.
template <class IsInside>
std::vector<NodeId> exported(const step::Step& step, const IsInside& is_inside) {
  std::vector<bool> is_read(step.graph.size());
  std::vector<NodeId> ids = step.graph.ids();
  for (const NodeId id : ids) {
    if (is_inside(id) || step.graph[id].indices == 0) continue;
    for (const NodeId operand : step.graph[id].operands()) is_read[number(operand)] = true;
  }
  for (const NodeId id : step.outputs) is_read[number(id)] = true;
  std::erase_if(ids, [&](NodeId id) { return !is_inside(id) || !is_read[number(id)]; });
  return ids;
}

/// Hoists what depends on `indices` alone, or as long a prefix of it as there is room to keep.
Hoisted hoist(const step::Step& step, ir::IndexSet indices) {
  for (std::size_t cut = step.graph.size();; cut = cut * 3 / 4) {
    runtime::checkpoint();
    const auto is_hoisted = [&](NodeId id) {
      const ir::Node& node = step.graph[id];
      const bool is_index = node.op == ir::Op::Position || node.op == ir::Op::Coordinate;
      return node.indices != 0 && ir::is_subset(node.indices, indices) &&
             (is_index || number(id) < cut);
    };
    Hoisted hoisted{step.graph.ids(), exported(step, is_hoisted)};
    std::erase_if(hoisted.nodes, [&](NodeId id) { return !is_hoisted(id); });
    const bool fits =
        hoisted.kept.size() <= kMostKept && hoisted.nodes.size() <= kMostUnrolledNodes;
    if (fits || cut == 0) return hoisted;
  }
}

/// Whether it saves more than loading the values again would cost.
bool is_worth_registers(const step::Step& step, const Hoisted& hoisted) {
  double cost = 0;
  for (const NodeId id : hoisted.nodes) cost += step::cost_of(step.graph, id);
  return cost > 4 * static_cast<double>(hoisted.kept.size());
}

/// Loads that share their strides, as a stencil's do, cannot all be aligned.
std::vector<NodeId> find_streams(const step::Step& step, const Placement& placement) {
  std::vector<NodeId> streams;
  for (const NodeId id : placement.points) {
    const ir::Node& node = step.graph[id];
    if (node.op == ir::Op::Load && node.indices == step.all_indices() &&
        std::ranges::count(step.loads, step.load_of(node).stride_set, &step::Load::stride_set) == 1)
      streams.push_back(id);
  }
  if (streams.size() > kMostStreams) streams.clear();
  return streams;
}

std::size_t count_band_loops(const step::Step& step, const Layout& layout,
                             const Placement& placement) {
  const auto is_lacked = [&](std::size_t loop) {
    return std::ranges::any_of(placement.points, [&](NodeId id) {
      const ir::Node& node = step.graph[id];
      return node.op == ir::Op::Load && !ir::contains(node.indices, layout.order[loop]) &&
             ir::contains(node.indices, layout.order.back());
    });
  };
  std::size_t loops = 0;
  while (loops + 2 < step.rank && is_lacked(loops + 1)) ++loops;
  return loops;
}

bool are_pairs_aligned(const step::Step& step, const step::Work& work) {
  bool has_pairs = false;
  std::uint64_t remainders = 0;
  const auto take = [&](const std::byte* first, const Strides& strides, std::size_t size) {
    has_pairs = true;
    remainders |= reinterpret_cast<std::uintptr_t>(first) % size;
    for (std::size_t index = 0; index < step.rank; ++index) {
      if (work.box[index].extent > 1)
        remainders |= static_cast<std::uint64_t>(strides[index]) % size;
    }
  };
  for (std::size_t i = 0; i < step.loads.size(); ++i) {
    const step::Load& load = step.loads[i];
    if (is_complex(load.dtype))
      take(work.loads[i], work.stride_sets[load.stride_set], dtype_size(load.dtype));
  }
  if (step.parts() == 2) {
    const std::size_t size = 2 * dtype_size(step.output_dtype());
    take(work.output.data, work.output.strides, size);
    if (step.sinks.size() > 1)
      remainders |= static_cast<std::uint64_t>(work.output.component_stride) % size;
  }
  return has_pairs && remainders == 0 && !work.is_unaligned;
}

}  // namespace

Layout plan_layout(const step::Step& step, const step::Work& work) {
  Layout layout{step::choose_layout(step, work), work.is_unaligned, are_pairs_aligned(step, work)};
  layout.sides = find_sides(step, work);
  if (step.folds() || work.points() < step::kManyPoints) return layout;
  const auto is_long = [&](std::size_t index) { return work.box[index].extent >= 16; };
  const auto sweep = std::ranges::find_if(layout.order, is_long);
  if (sweep == layout.order.end()) return layout;
  // Enough must remain inside it to fill the stores of a warp.
  ir::IndexSet inside = 0;
  for (const std::size_t index : std::ranges::subrange(sweep + 1, layout.order.end()))
    inside |= ir::only(index);
  if (work.points(inside) >= 128) std::rotate(layout.order.begin(), sweep, sweep + 1);
  return layout;
}

bool suits(const Layout& layout, const step::Step& step, const step::Work& work) {
  if (layout.is_unaligned != work.is_unaligned || !step::suits_components(layout, step, work) ||
      layout.aligns_pairs != are_pairs_aligned(step, work) ||
      layout.sides != find_sides(step, work))
    return false;
  // The order of a sum must not depend on which kernels there happen to be.
  if (step.folds()) return layout.order == step::choose_layout(step, work).order;
  if (work.points() >= step::kManyPoints) {
    const Layout best = plan_layout(step, work);
    if (best.order != step::choose_layout(step, work).order) return layout.order == best.order;
  }
  return step::descends(layout, step, work);
}

std::optional<std::size_t> reduced_sweep(const step::Step& step, const Layout& layout) {
  if (std::popcount(step.reduced) < 2) return std::nullopt;
  return std::ranges::find_if(layout.order,
                              [&](std::size_t i) { return ir::contains(step.reduced, i); }) -
         layout.order.begin();
}

Placement place_nodes(const step::Step& step, const Layout& layout) {
  const ir::Graph& graph = step.graph;
  Placement placement;
  placement.uniforms = exported(
      step, [&](NodeId id) { return graph[id].indices == 0 && graph[id].op != ir::Op::Constant; });
  if (step.folds()) {
    placement.columns = hoist(step, ~step.reduced);
    if (const std::optional<std::size_t> sweep = reduced_sweep(step, layout)) {
      placement.rows.nodes = hoist(step, ~ir::only(layout.order[*sweep])).nodes;
      std::erase_if(placement.rows.nodes, [&](NodeId id) {
        return std::ranges::binary_search(placement.columns.nodes, id);
      });
    }
  } else if (step.rank > 1) {
    const ir::IndexSet sweep = ir::only(layout.order.front());
    placement.rows = hoist(step, sweep | ir::kVarying);
    placement.columns = hoist(step, ~sweep);
    placement.reloads = std::ranges::count_if(graph.ids(), [&](NodeId id) {
                          return graph[id].op == ir::Op::Load && (graph[id].indices & sweep) != 0 &&
                                 !std::ranges::binary_search(placement.rows.nodes, id);
                        }) > kMostHeldLoads;
    if (placement.reloads && !is_worth_registers(step, placement.columns)) placement.columns = {};
  }
  placement.points = graph.ids();
  std::erase_if(placement.points, [&](NodeId id) {
    return graph[id].indices == 0 || std::ranges::binary_search(placement.rows.nodes, id) ||
           std::ranges::binary_search(placement.columns.nodes, id);
  });

  // What depends on no index is computed by both, and each point takes it from its column.
  std::erase_if(placement.rows.kept,
                [&](NodeId id) { return std::ranges::binary_search(placement.columns.kept, id); });

  const std::size_t held = placement.columns.kept.size() + step.outputs.size() + step.stride_sets +
                           step.loads.size() / 2;
  // Neighbouring threads should read neighbouring elements, even where those are complex.
  const std::size_t parts = stores_pairs(step, layout) && !step.loads.empty() ? 2 : 1;
  placement.lanes = std::clamp<std::size_t>(
      launch_shape().bytes / (parts * dtype_size(step.output_dtype())), 1, 4);
  while (placement.lanes > 1 && placement.lanes * held > kRegisterValues) placement.lanes /= 2;
  if (placement.points.size() > kMostUnrolledNodes) placement.lanes = 1;
  if (!step.folds()) {
    if (placement.lanes > 1 && !layout.is_unaligned)
      placement.streams = find_streams(step, placement);
    placement.band_loops = count_band_loops(step, layout, placement);
  }
  if (layout.sides) placement.tiling = plan_tiling(step, *layout.sides);
  return placement;
}

}  // namespace gridjit::cuda
