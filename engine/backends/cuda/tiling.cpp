#include "engine/backends/cuda/tiling.hpp"

#include <algorithm>
#include <ranges>

#include "engine/step/cost.hpp"

namespace gridjit::cuda {
namespace {

using ir::NodeId;
using ir::Op;

/// 34 kB: two stages of 32 lines by 65, and several blocks on a multiprocessor.
constexpr std::size_t kMostStagedValues = 4352;
constexpr std::uint32_t kShallowestStage = 4;
/// What the totals and operands of several results may take, and those of a single one.
constexpr std::uint32_t kAmpleRegisters = 120;
constexpr std::uint32_t kMostRegisters = 160;
/// Beyond this, a term has enough work of its own to hide its loads.
constexpr double kMostUnrolledCost = 256;
/// A part of a complex product has two, and that of a commutator four.

constexpr std::uint32_t kWarpThreads = 32;
/// A store that costs more is bound by its arithmetic, and one that could hoist more needs sweeps.
constexpr double kMostTurnedCost = 200;
constexpr double kMostUnhoistedCost = 32;

/// The varying nodes that `roots` need, in order. It goes through those that `is_inside`, and lists
/// where it has stopped in `border`.
template <class IsInside>
std::vector<NodeId> needed_for(const ir::Graph& graph, std::span<const NodeId> roots,
                               const IsInside& is_inside, std::vector<NodeId>& border) {
  std::vector<bool> is_needed(graph.size());
  for (const NodeId id : roots) is_needed[number(id)] = true;
  std::vector<NodeId> nodes;
  const std::vector<NodeId> ids = graph.ids();
  for (const NodeId id : ids | std::views::reverse) {
    if (!is_needed[number(id)] || graph[id].indices == 0) continue;
    (is_inside(id) ? nodes : border).push_back(id);
    if (!is_inside(id)) continue;
    for (const NodeId operand : graph[id].operands()) is_needed[number(operand)] = true;
  }
  std::ranges::reverse(nodes);
  std::ranges::reverse(border);
  return nodes;
}

void add_needed_nodes(const ir::Graph& graph, Hoisted& hoisted) {
  std::vector<NodeId> none;
  hoisted.nodes = needed_for(graph, hoisted.kept, [](NodeId) { return true; }, none);
}

double cost_of_all(const ir::Graph& graph, std::span<const NodeId> nodes) {
  double cost = 0;
  for (const NodeId id : nodes) cost += step::cost_of(graph, id);
  return cost;
}

/// Nothing unless `term` is a product that `is_inner`. The parts of a complex product are not
/// fused, since that of a number and its conjugate would then not be real.
template <class IsInner>
std::optional<FusedProduct> product_of(const ir::Graph& graph, NodeId term,
                                       const IsInner& is_inner) {
  if (graph[term].op == Op::Convert && ir::is_real(graph[graph[term].slots[0]].type))
    term = graph[term].slots[0];
  if (graph[term].op != Op::Multiply || !is_inner(term)) return std::nullopt;
  return FusedProduct{graph[term].slots[0], graph[term].slots[1]};
}

/// Every value counts as a double.
std::uint32_t registers_of(const step::Step& step, const Tiling& tiling) {
  const std::size_t results = std::size_t{tiling.rows.each} * tiling.columns.each;
  std::size_t values = 0;
  // A sum has its total, what that has lost, and its block.
  for (const step::Sink& sink : step.sinks)
    values += results *
              (sink.fold().op == ir::Fold::Sum && ir::is_real(sink.fold().type) ? 3 : sink.width());
  for (const NodeId id : tiling.fixed.kept) {
    const auto copies = [&](const Side& side, const TileSide& tile) -> std::size_t {
      return (step.graph[id].indices & side.indices) != 0 ? tile.each : 1;
    };
    values += copies(tiling.sides.rows, tiling.rows) * copies(tiling.sides.columns, tiling.columns);
  }
  // Each result has its own address in a window.
  for (const NodeId id : tiling.inner) values += step.graph[id].is_source() ? results : 0;
  // A single result reads each staged value as it needs it.
  if (results > 1) {
    values += tiling.rows.kept.size() * tiling.rows.each +
              tiling.columns.kept.size() * tiling.columns.each;
  }
  return static_cast<std::uint32_t>(2 * values);
}

/// Halves the longer side of a thread's results until all fits.
bool fit_tiles(const step::Step& step, Tiling& tiling) {
  const double cost =
      cost_of_all(step.graph, tiling.inner) + static_cast<double>(tiling.roots.size());
  while (true) {
    const std::uint32_t results = tiling.rows.each * tiling.columns.each;
    tiling.depth = kBlockTerms;
    while (tiling.shared_values() > kMostStagedValues) tiling.depth /= 2;
    tiling.registers = registers_of(step, tiling);
    tiling.inner_cost = cost * results;
    const bool is_deep = tiling.depth >= kShallowestStage;
    if (results == 1) return is_deep && tiling.registers <= kMostRegisters;
    if (is_deep && tiling.registers <= kAmpleRegisters && tiling.inner_cost <= kMostUnrolledCost)
      return true;
    (tiling.rows.each >= tiling.columns.each ? tiling.rows : tiling.columns).each /= 2;
  }
}

std::optional<Tiling> tile_fold(const step::Step& step, const Sides& sides) {
  const ir::Graph& graph = step.graph;
  const bool has_columns = sides.columns.indices != 0;
  const auto has = [&](NodeId id, ir::IndexSet set) { return (graph[id].indices & set) != 0; };
  const auto is_inner = [&](NodeId id) {
    return has(id, step.reduced) && has(id, sides.rows.indices) &&
           (!has_columns || has(id, sides.columns.indices));
  };
  Tiling tiling{.sides = sides};
  for (const step::Sink& sink : step.sinks) {
    std::optional<FusedProduct>& product = tiling.products.emplace_back();
    if (sink.fold().op == ir::Fold::Sum && ir::is_real(sink.fold().type))
      product = product_of(graph, step.outputs[sink.first], is_inner);
    if (product) tiling.roots.insert(tiling.roots.end(), {product->left, product->right});
    for (std::size_t i = 0; !product && i < sink.width(); ++i)
      tiling.roots.push_back(step.outputs[sink.first + i]);
  }
  std::vector<NodeId> border;
  tiling.inner = needed_for(graph, tiling.roots, is_inner, border);
  for (const NodeId id : border) {
    Hoisted& staged = has(id, sides.rows.indices) ? tiling.rows : tiling.columns;
    (has(id, step.reduced) ? staged : tiling.fixed).kept.push_back(id);
  }
  add_needed_nodes(graph, tiling.rows);
  add_needed_nodes(graph, tiling.columns);
  add_needed_nodes(graph, tiling.fixed);
  tiling.stage_cost =
      std::max(cost_of_all(graph, tiling.rows.nodes), cost_of_all(graph, tiling.columns.nodes));
  tiling.columns.threads = has_columns ? kSquareSide : 1;
  tiling.rows.threads = kTileThreads / tiling.columns.threads;
  tiling.rows.each = sides.rows.most;
  tiling.columns.each = sides.columns.most;
  return fit_tiles(step, tiling) ? std::optional(tiling) : std::nullopt;
}

std::optional<Tiling> tile_store(const step::Step& step, const Sides& sides) {
  const ir::Graph& graph = step.graph;
  std::vector<bool> is_turned(graph.size());
  double cost = 0;
  double unhoisted = 0;
  for (const NodeId id : graph.ids()) {
    const ir::Node& node = graph[id];
    if (node.indices == 0) continue;
    cost += step::cost_of(graph, id);
    if (!ir::is_subset(sides.rows.indices | sides.columns.indices, node.indices)) {
      unhoisted += step::cost_of(graph, id);
    } else if (node.op == Op::Load) {
      is_turned[number(id)] = ir::contains(sides.turned, step.load_of(node).stride_set);
    } else {
      is_turned[number(id)] = std::ranges::all_of(node.operands(), [&](NodeId operand) {
        return graph[operand].indices == 0 || is_turned[number(operand)];
      });
    }
  }
  if (cost > kMostTurnedCost || unhoisted > kMostUnhoistedCost) return std::nullopt;
  Tiling tiling{.sides = sides, .roots = step.outputs, .depth = kWarpThreads};
  tiling.inner = needed_for(
      graph, step.outputs, [&](NodeId id) { return !is_turned[number(id)]; }, tiling.rows.kept);
  add_needed_nodes(graph, tiling.rows);
  tiling.columns.threads = kWarpThreads;
  tiling.rows.threads = kTileThreads / kWarpThreads;
  tiling.rows.each = kWarpThreads / tiling.rows.threads;
  tiling.registers = static_cast<std::uint32_t>(2 * step.outputs.size() * tiling.rows.each);
  const bool fits =
      tiling.shared_values() <= kMostStagedValues && tiling.registers <= kAmpleRegisters;
  return fits && !tiling.rows.kept.empty() ? std::optional(tiling) : std::nullopt;
}

}  // namespace

std::optional<Tiling> plan_tiling(const step::Step& step, const Sides& sides) {
  return step.folds() ? tile_fold(step, sides) : tile_store(step, sides);
}

}  // namespace gridjit::cuda
