#include "engine/backends/cpu/contraction_spec.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "engine/step/cost.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::cpu {
namespace {

using ir::IndexSet;
using ir::NodeId;
using ir::Op;

/// The CPU can follow so many streams of memory at once.
constexpr std::int64_t kStreamedTerms = 8;

/// Whether it is a product, or the sum or difference of two, as a part of a complex product is.
bool is_products(const ir::Graph& graph, NodeId id) {
  const auto is_product = [&](NodeId each) { return graph[each].op == Op::Multiply; };
  const ir::Node& node = graph[id];
  return is_product(id) || ((node.op == Op::Add || node.op == Op::Subtract) &&
                            std::ranges::all_of(node.operands(), is_product));
}

/// Takes the products that a sum of singles adds in double, where they are exact. The factors are
/// then converted once, as they are packed.
step::Step with_products_widened(step::Step step) {
  ir::Graph& graph = step.graph;
  const auto widened = [&](const auto& self, NodeId id, bool is_factor) -> NodeId {
    if (is_factor) return graph.add(Op::Convert, ir::Type::F64, {id});
    const ir::Node node = graph[id];
    const NodeId first = self(self, node.slots[0], node.op == Op::Multiply);
    const NodeId second = self(self, node.slots[1], node.op == Op::Multiply);
    return graph.add(node.op, ir::Type::F64, {first, second});
  };
  for (const step::Sink& sink : step.sinks) {
    NodeId& output = step.outputs[sink.first];
    if (sink.fold().op != ir::Fold::Sum || graph[output].op != Op::Convert) continue;
    const NodeId term = graph[output].slots[0];
    // A uniform node keeps its number, by which a call gives its value.
    if (graph[term].type == ir::Type::F32 && graph[term].indices != 0 && is_products(graph, term))
      output = widened(widened, term, false);
  }
  return step;
}

class TileChooser {
 public:
  TileChooser(const step::Step& step, const step::Work& work, const runtime::CpuTarget& target)
      : step_(step), work_(work), vector_(static_cast<std::int64_t>(target.vector_bytes / 8)) {
    for (std::size_t index = 0; index < step.rank; ++index) {
      if (extent(index) > 1) loops_ |= ir::only(index);
    }
  }

  std::optional<RegisterTile> run() {
    std::vector<IndexSet> sides{0};
    for (std::size_t index = 0; index < step_.rank; ++index) {
      if (ir::contains(loops_ & ~step_.reduced, index)) sides.push_back(ir::only(index));
    }
    std::optional<RegisterTile> best;
    double best_price = 0;
    for (const IndexSet lanes : std::span(sides).subspan(1)) {
      for (const IndexSet rows : sides) {
        if (rows == lanes) continue;
        const RegisterTile tile = shape(static_cast<std::size_t>(std::countr_zero(lanes)), rows);
        const std::optional<double> price = price_of(tile);
        // The output's strides only break a tie, since they must not sway the order of a sum.
        const bool stores_in_place = work_.output.strides[tile.lane_index] == 8;
        if (!price || (best && *price > best_price * (stores_in_place ? 1 + 1e-9 : 1 - 1e-9)))
          continue;
        best = tile;
        best_price = *price;
      }
    }
    return best;
  }

 private:
  [[nodiscard]] std::int64_t extent(std::size_t index) const { return work_.box[index].extent; }
  [[nodiscard]] const Strides& strides_of(const ir::Node& load) const {
    return work_.stride_sets[step_.load_of(load).stride_set];
  }
  [[nodiscard]] bool is_sum() const {
    return std::ranges::all_of(
        step_.sinks, [](const step::Sink& sink) { return sink.fold().op == ir::Fold::Sum; });
  }

  /// Totals take three quarters of the registers if a term needs none of its own, and else fewer.
  [[nodiscard]] RegisterTile shape(std::size_t lane_index, IndexSet row_index) const {
    constexpr std::int64_t kMostRows = 6;
    const std::int64_t registers = vector_ == 8 ? 32 : 16;
    const std::int64_t all_rows = work_.points(row_index);
    RegisterTile tile{.lane_index = lane_index, .row_index = row_index, .rows = all_rows};
    tile.has_all_rows = all_rows <= 4;
    double cost = 0;
    for (const NodeId id : step_.graph.ids()) {
      const ir::Node& node = step_.graph[id];
      if (node.op != Op::Convert && tile.computes(node.indices, step_.reduced))
        cost += step::cost_of(node);
      if (node.op == Op::Load && tile.computes(node.indices, step_.reduced) && !is_window(id))
        tile.streams = true;
    }
    if (!tile.has_all_rows && !tile.streams) find_sliding(tile);
    const std::int64_t values = std::ssize(step_.outputs);
    std::int64_t vectors = registers / 8;
    if (!tile.has_all_rows) {
      const bool is_bare = cost <= 1 && is_sum() && tile.sliding == 0;
      const std::int64_t totals = is_bare ? registers * 3 / 4 : registers * 5 / 8;
      tile.rows = std::clamp(totals / (vectors * values), std::int64_t{1},
                             cost > 32 ? 1 : std::min(kMostRows, all_rows));
    }
    // A root or a function takes long enough to be worth a few spills.
    if (tile.rows * values <= (cost > 24 ? 3 : 2) && step_.graph.size() < 400) vectors = 4;
    tile.lanes = vectors * vector_;
    while (tile.lanes > vector_ && tile.lanes > extent(lane_index)) tile.lanes /= 2;
    return tile;
  }

  /// It reorders the terms, which only a sum allows.
  void find_sliding(RegisterTile& tile) const {
    constexpr std::int64_t kMostSlides = 16;
    const auto row = static_cast<std::size_t>(std::countr_zero(tile.row_index));
    for (std::size_t index = 0; index < step_.rank && is_sum(); ++index) {
      if (!ir::contains(loops_ & step_.reduced, index) || extent(index) > kMostSlides ||
          step_.graph.size() > 32)
        continue;
      std::set<int> directions;
      for (const NodeId id : step_.graph.ids()) {
        const ir::Node& node = step_.graph[id];
        if (node.op != Op::Load || !tile.computes(node.indices, step_.reduced)) continue;
        const Strides& strides = strides_of(node);
        directions.insert(strides[index] == strides[row]    ? 1
                          : strides[index] == -strides[row] ? -1
                                                            : 0);
      }
      if (directions.size() != 1 || directions.contains(0)) continue;
      tile.sliding = ir::only(index);
      tile.slides = extent(index);
      tile.slides_back = directions.contains(-1);
    }
  }

  /// Whether its terms are other results' terms too.
  [[nodiscard]] bool is_window(NodeId load) const {
    constexpr std::int64_t kMostDilation = 16;
    const Strides& strides = strides_of(step_.graph[load]);
    for (std::size_t term = 0; term < step_.rank; ++term) {
      bool overlaps = !ir::contains(loops_ & step_.reduced, term) || strides[term] == 0;
      for (std::size_t kept = 0; kept < step_.rank; ++kept) {
        if (!ir::contains(loops_ & ~step_.reduced, kept) || strides[kept] == 0) continue;
        overlaps = overlaps || (strides[term] % strides[kept] == 0 &&
                                std::abs(strides[term] / strides[kept]) <=
                                    std::min(kMostDilation, extent(kept) / 2));
      }
      if (!overlaps) return false;
    }
    return true;
  }

  /// Of a vector of terms, in the units of step/cost.hpp. Nothing if the tile cannot serve.
  [[nodiscard]] std::optional<double> price_of(const RegisterTile& tile) const {
    constexpr std::int64_t kFewestResults = 256;  // Threads share out results, not terms.
    constexpr std::int64_t kMostReuse = 256;
    constexpr double kCostOfPacking = 12;
    const IndexSet lane_index = ir::only(tile.lane_index);
    const std::int64_t length = extent(tile.lane_index);
    if (length < tile.lanes || work_.points(~step_.reduced) < kFewestResults) return std::nullopt;
    if (tile.streams && (tile.row_index != 0 || length < kMostReuse)) return std::nullopt;
    double price = tile.streams ? kCostOfPacking / kStreamedTerms : 0;
    for (const NodeId id : step_.graph.ids()) {
      const ir::Node& node = step_.graph[id];
      if (node.indices == 0) continue;
      const double cost = step::cost_of(node);
      if (!tile.computes(node.indices, step_.reduced)) {
        double reuse = 1;
        for (const IndexSet side : {lane_index, tile.row_index, step_.reduced}) {
          if ((node.indices & side) == 0)
            reuse *= static_cast<double>(std::min(work_.points(side), kMostReuse));
        }
        price += (node.is_source() ? kCostOfPacking : cost) / reuse;
        continue;
      }
      // The stages would hoist it.
      if (cost >= 8 && !ir::is_subset(loops_ & ~tile.row_index, node.indices)) return std::nullopt;
      if (node.op == Op::Load &&
          strides_of(node)[tile.lane_index] != static_cast<std::int64_t>(step_.size_in_memory(id)))
        return std::nullopt;
      const bool is_shared =
          (node.indices & tile.row_index) == 0 || (node.op == Op::Load && tile.sliding != 0);
      price += (node.op == Op::Load ? 2 : cost) / static_cast<double>(is_shared ? tile.rows : 1);
    }
    price += 1 / static_cast<double>(tile.rows);
    const std::int64_t padded = (length + tile.lanes - 1) / tile.lanes * tile.lanes;
    return price * static_cast<double>(padded) / static_cast<double>(length) *
           (tile.lanes * tile.rows < 4 * vector_ ? 2 : 1);
  }

  const step::Step& step_;
  const step::Work& work_;
  std::int64_t vector_;  ///< The doubles in one.
  IndexSet loops_ = 0;
};

/// By node: whether `roots` need it.
std::vector<bool> needed_by(const ir::Graph& graph, std::span<const NodeId> roots) {
  std::vector<bool> is_needed(graph.size());
  for (const NodeId id : roots) is_needed[number(id)] = true;
  for (std::size_t n = graph.size(); n-- > 0;) {
    if (!is_needed[n]) continue;
    for (const NodeId operand : graph[static_cast<NodeId>(n)].operands())
      is_needed[number(operand)] = true;
  }
  return is_needed;
}

/// Finds what its values are computed from. A call gives the first `given` nodes, if uniform.
void find_sources(const step::Step& step, std::size_t given, PackedTable& table) {
  const ir::Graph& graph = step.graph;
  std::set<NodeId> needed;
  for (const PackedTable::Plane& value : table.values) needed.insert(value.node);
  bool is_plain = true;
  while (!needed.empty()) {
    const NodeId id = needed.extract(std::prev(needed.end())).value();
    const ir::Node& node = graph[id];
    if (node.op == Op::Constant) continue;
    if (node.is_source() || (node.indices == 0 && number(id) < given)) {
      table.sources.push_back({id, 0, static_cast<std::int64_t>(step.size_in_memory(id))});
      is_plain =
          is_plain && (node.op != Op::Load || (step.size_in_memory(id) == ir::size_of(node.type) &&
                                               !is_complex(step.load_of(node).dtype)));
    } else {
      table.nodes.push_back(id);
      needed.insert(node.slots.begin(), node.slots.end());
    }
  }
  std::ranges::reverse(table.nodes);
  if (is_plain && table.nodes.empty()) table.sources.clear();
}

/// The spare line keeps planes from the same sets of the cache, and has room for a last vector.
std::int64_t lay_out(std::vector<PackedTable::Plane>& planes, std::int64_t elements) {
  constexpr auto kLine = static_cast<std::int64_t>(runtime::kCacheLine);
  std::int64_t bytes = 0;
  for (PackedTable::Plane& plane : planes) {
    plane.offset = bytes;
    bytes += (elements * plane.element + kLine - 1) / kLine * kLine + (elements > 1 ? kLine : 0);
  }
  return bytes;
}

}  // namespace

std::optional<RegisterTile> choose_register_tile(const step::Step& step, const step::Work& work,
                                                 const runtime::CpuTarget& target) {
  constexpr std::int64_t kFewestTerms = 1 << 15;
  if (!step.folds() || step.rank < 2 || step.rank > 8 || work.points() < kFewestTerms ||
      work.points(step.reduced) <= ir::kShortSum || step.graph.size() > 1000 ||
      step.outputs.size() > 12 || work.is_unaligned)
    return std::nullopt;
  const auto needs_stages = [&](NodeId id) {
    const Op op = step.graph[id].op;
    return op == Op::Gather || op == Op::Native || step::has_counts(step.graph[id]);
  };
  const auto multiplies_pairs = [](const step::Sink& sink) {
    return sink.fold().op == ir::Fold::ComplexProduct;
  };
  if (std::ranges::any_of(step.graph.ids(), needs_stages) ||
      std::ranges::any_of(step.sinks, multiplies_pairs))
    return std::nullopt;
  return TileChooser(step, work, target).run();
}

ContractionSpec::ContractionSpec(const step::Step& source, const runtime::CpuTarget& target,
                                 const RegisterTile& chosen)
    : step(with_products_widened(source)), kernel(step, target, {}), tile(chosen) {
  const ir::Graph& graph = step.graph;
  const std::vector<bool> is_needed = needed_by(graph, step.outputs);
  std::set<NodeId> used(step.outputs.begin(), step.outputs.end());
  for (const NodeId id : graph.ids()) {
    if (!is_needed[number(id)] || !tile.computes(graph[id].indices, step.reduced)) continue;
    (graph[id].op == Op::Load ? in_place : nodes).push_back(id);
    used.insert(graph[id].slots.begin(), graph[id].slots.end());
  }
  std::map<std::array<bool, 3>, std::vector<PackedTable::Plane>> by_sides;
  for (const NodeId id : used) {
    const ir::Node& node = graph[id];
    if (node.op == Op::Constant || tile.computes(node.indices, step.reduced)) continue;
    const std::array sides{ir::contains(node.indices, tile.lane_index),
                           (node.indices & tile.row_index) != 0,
                           (node.indices & step.reduced) != 0};
    by_sides[sides].push_back({id, 0, static_cast<std::int64_t>(ir::size_of(node.type))});
  }
  // The tables of a block should fit the first cache. Every tile has the same blocks, and so the
  // same bits, however the indices are named.
  const auto term_loads = std::ranges::count_if(source.graph.ids(), [&](NodeId id) {
    return graph[id].op == Op::Load && (graph[id].indices & step.reduced) != 0;
  });
  most_terms = tile.streams ? kStreamedTerms : term_loads > 8 ? 64 : 256;

  identity =
      fmt::format("{}\ntile {} {} {} {} {} {} {} {} {} {}\n{}", kernel.identity, tile.lane_index,
                  tile.row_index, tile.lanes, tile.rows, tile.has_all_rows, tile.sliding,
                  tile.slides, tile.slides_back, step.reduced, most_terms, kernel.spell_step());
  for (const step::Sink& sink : step.sinks)
    identity += fmt::format(" {}", static_cast<int>(sink.fold().op));

  for (auto& [sides, values] : by_sides) {
    PackedTable& table =
        tables.emplace_back(PackedTable{sides[0], sides[1], sides[2], std::move(values)});
    find_sources(step, source.graph.size(), table);
    std::int64_t elements = table.has_lanes ? tile.lanes : 1;
    if (table.has_terms) {
      table.term_stride = elements;
      elements = elements * most_terms + 8;
    }
    if (table.has_rows) {
      table.row_stride = elements;
      elements *= tile.rows;
    }
    // A table that is computed takes whole vectors.
    if (!table.sources.empty()) elements += 16;
    table.bytes = lay_out(table.values, elements);
    table.source_bytes = lay_out(table.sources, elements);
  }
}

}  // namespace gridjit::cpu
