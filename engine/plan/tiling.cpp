#include "engine/plan/tiling.hpp"

#include <algorithm>
#include <ranges>

namespace gridjit::plan {
namespace {

using ir::IndexSet;

constexpr IndexSet kAll = ~IndexSet{0};
/// Long enough to make the most of a call and of the prefetcher; a few such tables fit in L1.
constexpr std::int64_t kLongRun = 2048;
constexpr double kScratchBytes = 256 << 10;
/// A huge formula may take more, since short runs would cost it more than the cache gains.
constexpr double kScratchBytesForRun = 2 << 20;
// In units of plan/cost.hpp.
constexpr double kCostOfTask = 1500;
constexpr double kCostOfRow = 300;
constexpr double kCostOfWakingThreads = 1e6;
/// Enough to keep a large machine busy to the end.
constexpr double kTilesWanted = 1024;

class Tiler {
 public:
  Tiler(const ir::Step& step, std::span<const Stage> stages, const Layout& layout, const Work& work,
        std::int64_t lanes)
      : graph_(step.graph), stages_(stages), lanes_(lanes) {
    auto dense = static_cast<std::int64_t>(point_bytes(step, layout.interleaved));
    for (const std::size_t index : layout.order | std::views::reverse) {
      const std::int64_t extent = work.box[index].extent;
      if (extent == 1) continue;
      tiling_.loops.push_back({index, extent, extent});
      if (work.output.strides[index] != dense) gaps_ |= ir::only(index);
      dense = work.output.strides[index] * extent;
    }
  }

  Tiling run() && {
    const Price whole = price();
    tiling_.is_worth_threads = whole.time > kCostOfWakingThreads;
    if (tiling_.is_worth_threads || whole.scratch > kScratchBytes) {
      const double tiles = std::clamp(4 * whole.time / kCostOfWakingThreads, 1.0, kTilesWanted);
      most_points_ = std::max(
          4 * lanes_,
          static_cast<std::int64_t>(static_cast<double>(tiling_.tile_points(kAll)) / tiles));
      for (TiledLoop& loop : tiling_.loops) loop.tile = 1;
      grow_run();
      grow_where_it_pays();
    }
    for (const Stage& stage : stages_) tiling_.runs.push_back(run_of(stage));
    for (const TiledLoop& loop : tiling_.loops) tiling_.tiles *= loop.tiles();
    return std::move(tiling_);
  }

 private:
  struct Price {
    double time = 0;
    double scratch = 0;
  };

  /// Flattening costs copies, of inputs and of an output that has a gap, so it stops early.
  [[nodiscard]] bool is_long_enough(std::int64_t length, bool before_gap) const {
    return length >= 16 * lanes_ || (length >= 4 * lanes_ && length % lanes_ == 0) ||
           (length >= 2 * lanes_ && before_gap);
  }

  [[nodiscard]] IndexSet run_of(const Stage& stage) const {
    IndexSet run = 0;
    std::int64_t length = 1;
    for (const TiledLoop& loop : tiling_.loops) {
      if (!ir::contains(stage.indices, loop.index)) continue;
      if (is_long_enough(length, stage.first_component && ir::contains(gaps_, loop.index))) break;
      run |= ir::only(loop.index);
      length *= loop.tile;
      if (loop.tile < loop.extent) break;
    }
    return run;
  }

  /// A table lasts until the tile moves along one of its indices.
  [[nodiscard]] double refills(IndexSet indices) const {
    double count = 1;
    for (const TiledLoop& loop : tiling_.loops) {
      if (count > 1 || ir::contains(indices, loop.index))
        count *= static_cast<double>(loop.tiles());
    }
    return count;
  }

  /// The mean over tiles, of which the last along each loop may be cut short.
  [[nodiscard]] double mean_points(IndexSet indices) const {
    double count = 1;
    for (const TiledLoop& loop : tiling_.loops) {
      if (!ir::contains(indices, loop.index)) continue;
      count *= static_cast<double>(loop.extent) / static_cast<double>(loop.tiles());
    }
    return count;
  }

  [[nodiscard]] Price price() const {
    Price total;
    const auto add_table = [&](IndexSet indices, ir::NodeId id) {
      total.scratch += static_cast<double>(tiling_.tile_points(indices)) *
                       static_cast<double>(ir::size_of(graph_[id].type));
    };
    for (const Stage& stage : stages_) {
      const IndexSet run = run_of(stage);
      total.time +=
          refills(stage.indices) * (kCostOfTask + stage.cost * mean_points(stage.indices) +
                                    kCostOfRow * mean_points(stage.indices & ~run));
      const bool is_scattered = (gaps_ & run) != 0;
      for (const ir::NodeId id : stage.outputs) {
        if (!stage.first_component || is_scattered) {
          add_table(stage.first_component ? run : stage.indices, id);
        }
      }
      for (const ir::NodeId id : stage.inputs) {
        const IndexSet own = graph_[id].indices;
        const bool is_spread = (own & run) != 0 && !ir::is_subset(run, own);
        if (!is_spread && !graph_[id].is_source()) continue;
        const IndexSet table = is_spread ? own | run : own;
        add_table(table, id);
        total.time += refills(own) * (kCostOfTask + 4 * mean_points(table));
      }
    }
    return total;
  }

  /// Doubles the tile along `loop`, unless that breaks a limit.
  bool try_doubling(TiledLoop& loop, double most_scratch) {
    if (loop.tile == loop.extent) return false;
    const std::int64_t before = loop.tile;
    loop.tile = std::min(2 * before, loop.extent);
    if (tiling_.tile_points(kAll) <= most_points_ && price().scratch <= most_scratch) return true;
    loop.tile = before;
    return false;
  }

  void grow_run() {
    for (TiledLoop& loop : tiling_.loops) {
      while (loop.tile < loop.extent) {
        if (tiling_.tile_points(kAll) >= kLongRun || !try_doubling(loop, kScratchBytesForRun))
          return;
      }
    }
  }

  void grow_where_it_pays() {
    constexpr double kWorthIt = 0.995;
    const double most_scratch = std::max(kScratchBytes, 2 * price().scratch);
    while (true) {
      double best_time = price().time;
      TiledLoop* best = nullptr;
      for (TiledLoop& loop : tiling_.loops) {
        const std::int64_t before = loop.tile;
        if (!try_doubling(loop, most_scratch)) continue;
        if (const double time = price().time; time < kWorthIt * best_time) {
          best_time = time;
          best = &loop;
        }
        loop.tile = before;
      }
      if (best == nullptr) return;
      try_doubling(*best, most_scratch);
    }
  }

  const ir::Graph& graph_;
  std::span<const Stage> stages_;
  std::int64_t lanes_;
  IndexSet gaps_ = 0;  ///< The loops along which the output does not continue the loop inside.
  std::int64_t most_points_ = 0;
  Tiling tiling_;
};

}  // namespace

std::int64_t Tiling::tile_points(IndexSet indices) const {
  std::int64_t count = 1;
  for (const TiledLoop& loop : loops) {
    if (ir::contains(indices, loop.index)) count *= loop.tile;
  }
  return count;
}

Tiling choose_tiling(const ir::Step& step, std::span<const Stage> stages, const Layout& layout,
                     const Work& work, std::int64_t lanes) {
  return Tiler(step, stages, layout, work, lanes).run();
}

}  // namespace gridjit::plan
