#include "engine/backends/cpu/tiling.hpp"

#include <algorithm>
#include <ranges>

namespace gridjit::cpu {
namespace {

using ir::IndexSet;

constexpr IndexSet kAll = ~IndexSet{0};
/// Long enough to make the most of a call and of the prefetcher; a few such tables fit in L1.
constexpr std::int64_t kLongRun = 2048;
/// Where operands disagree on layout, or the outer loops read one again, a shorter run leaves the
/// tile room to grow along those.
constexpr std::int64_t kShortRun = 256;
constexpr double kScratchBytes = 256 << 10;
/// A huge formula may take more, since short runs would cost it more than the cache gains.
constexpr double kScratchBytesForRun = 2 << 20;
// In units of step/cost.hpp.
constexpr double kCostOfAction = 1500;
constexpr double kCostOfRow = 120;
constexpr double kCostOfSlab = 600;
constexpr double kCostOfCopy = 4;
constexpr double kCostOfJump = 400;  // To memory that the prefetcher has not fetched.
constexpr double kCostOfFetch = 8;   // Of a value from beyond the nearest caches.
constexpr double kCostOfTotal = 12;
constexpr double kCostOfWakingThreads = 1e6;
/// Enough to keep a large machine busy to the end.
constexpr double kTilesWanted = 1024;

class Tiler {
 public:
  Tiler(const step::Step& step, std::span<const Stage> stages, const Layout& layout,
        const step::Work& work, std::int64_t lanes)
      : step_(step),
        graph_(step.graph),
        work_(work),
        stages_(stages),
        lanes_(lanes),
        flattened_(layout.flattened) {
    auto dense = static_cast<std::int64_t>(step::point_bytes(step, layout.interleaved));
    for (const std::size_t index : layout.order | std::views::reverse) {
      const std::int64_t extent = work.box[index].extent;
      if (extent == 1) continue;
      tiling_.loops.push_back({index, extent, extent});
      if (work.output.strides[index] != dense && !step.folds()) gaps_ |= ir::only(index);
      dense = work.output.strides[index] * extent;
    }
    for (std::size_t depth = 0; depth < tiling_.loops.size(); ++depth)
      tiling_.advance.push_back(depth);
    std::ranges::stable_partition(tiling_.advance, [&](std::size_t depth) {
      return ir::contains(step.reduced, tiling_.loops[depth].index);
    });
    if (flattened_ != 0) long_run_ = kLongRun / 2;
    // A stencil's tile then finds two of its three planes in the cache.
    if (!step.folds() && tiling_.loops.size() > 2 && step.loads.size() >= 3 * step.stride_sets &&
        step.stride_sets > 0 && !is_matrix_like(step))
      std::swap(tiling_.advance[1], tiling_.advance[2]);
    for (const Strides& strides : work.stride_sets) add_stream(strides);
    if (!work.stride_sets.empty() && !step.folds()) add_stream(work.output.strides);
  }

  /// With its time.
  std::pair<Tiling, double> run() && {
    const Price whole = price();
    tiling_.is_worth_threads = whole.time > kCostOfWakingThreads;
    if (!tiling_.loops.empty() && (tiling_.is_worth_threads || whole.scratch > kScratchBytes)) {
      const double tiles = std::clamp(4 * whole.time / kCostOfWakingThreads, 1.0, kTilesWanted);
      most_points_ = std::max(
          4 * lanes_,
          static_cast<std::int64_t>(static_cast<double>(tiling_.tile_points(kAll)) / tiles));
      for (TiledLoop& loop : tiling_.loops) loop.tile = 1;
      grow_run();
      if (long_run_ == kShortRun) take_short_loops_whole();
      grow_where_it_pays();
      // Rows of a transposed table that lie a power of two apart would evict each other.
      TiledLoop& inner = tiling_.loops[0];
      if (transposes_ && is_matrix_like(step_) && inner.tile < inner.extent &&
          inner.tile >= kShortRun)
        inner.tile = kShortRun / 2 - lanes_;
    }
    for (const Stage& stage : stages_) tiling_.runs.push_back(run_of(stage));
    tiling_.summed = summed_by(stages_.back());
    for (const TiledLoop& loop : tiling_.loops) tiling_.tiles *= loop.tiles();
    const double time = streams_.empty() ? 0 : price().time;
    return {std::move(tiling_), time};
  }

 private:
  struct Price {
    double time = 0;
    double scratch = 0;
  };

  /// An operand in memory.
  struct Stream {
    const Strides* strides;
    std::vector<std::size_t> depths{};  ///< That it moves along, by rising stride.
    IndexSet indices = 0;
  };

  void add_stream(const Strides& strides) {
    Stream stream{&strides};
    const auto stride_at = [&](std::size_t depth) {
      return std::abs(strides[tiling_.loops[depth].index]);
    };
    for (std::size_t depth = 0; depth < tiling_.loops.size(); ++depth) {
      if (stride_at(depth) == 0) continue;
      stream.depths.push_back(depth);
      stream.indices |= ir::only(tiling_.loops[depth].index);
    }
    for (std::size_t depth = 1; depth < tiling_.loops.size(); ++depth) {
      if (stride_at(depth) != stride_at(depth - 1) * tiling_.loops[depth - 1].extent)
        input_gaps_ |= ir::only(tiling_.loops[depth].index);
    }
    std::ranges::stable_sort(stream.depths, {}, stride_at);
    transposes_ =
        transposes_ || (!stream.depths.empty() && stream.depths[0] != 0 && stride_at(0) != 0);
    const bool is_read_again =
        stream.depths.size() < tiling_.loops.size() && !stream.depths.empty() && stride_at(0) != 0;
    if (transposes_ || is_read_again) long_run_ = kShortRun;
    streams_.push_back(std::move(stream));
  }

  /// The stretches of nearby memory that all tiles together make of it.
  [[nodiscard]] double jumps(const Stream& stream) const {
    constexpr std::int64_t kNearBytes = 256;
    double points = 1;
    std::int64_t bytes = 0;
    for (const std::size_t depth : stream.depths) {
      const TiledLoop& loop = tiling_.loops[depth];
      const std::int64_t stride = std::abs((*stream.strides)[loop.index]);
      if (stride > bytes + kNearBytes) break;
      points *= static_cast<double>(loop.tile);
      bytes = stride * loop.tile;
      if (loop.tile < loop.extent) break;
    }
    return refills(stream.indices) * std::max(mean_points(stream.indices) / points, 1.0);
  }

  [[nodiscard]] IndexSet run_of(const Stage& stage) const {
    const IndexSet gaps = input_gaps_ | (stage.first_component ? gaps_ : 0);
    IndexSet run = 0;
    std::int64_t length = 1;
    for (const TiledLoop& loop : tiling_.loops) {
      if (!ir::contains(stage.indices, loop.index)) continue;
      const bool is_flattened =
          ir::contains(flattened_, loop.index) && ir::is_subset(flattened_, stage.indices);
      if (!is_flattened &&
          is_long_run(length, std::popcount(run), ir::contains(gaps, loop.index), lanes_))
        break;
      run |= ir::only(loop.index);
      length *= loop.tile;
      if (loop.tile < loop.extent) break;
    }
    return run;
  }

  [[nodiscard]] IndexSet summed_by(const Stage& stage) const {
    const IndexSet run = run_of(stage);
    if (!stage.can_fold(step_) || run == 0 || !ir::is_subset(run, step_.reduced)) return 0;
    const auto rows = std::ranges::find_if(
        tiling_.loops, [&](const TiledLoop& loop) { return !ir::contains(run, loop.index); });
    return rows == tiling_.loops.end() ? run : (run | ir::only(rows->index)) & step_.reduced;
  }

  /// A table lasts until the tile moves along one of its indices.
  [[nodiscard]] double refills(IndexSet indices) const {
    double count = 1;
    for (const std::size_t depth : tiling_.advance) {
      const TiledLoop& loop = tiling_.loops[depth];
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

  /// One call of a stage covers the first loop of its `rows`.
  [[nodiscard]] double count_slabs(IndexSet rows) const {
    const auto first = std::ranges::find_if(
        tiling_.loops, [&](const TiledLoop& loop) { return ir::contains(rows, loop.index); });
    return first == tiling_.loops.end() ? 1 : mean_points(rows & ~ir::only(first->index));
  }

  [[nodiscard]] Price price() const {
    runtime::checkpoint();
    Price total;
    const auto add_table = [&](IndexSet indices, ir::NodeId id, double weight = 1) {
      total.scratch += weight * static_cast<double>(tiling_.tile_points(indices)) *
                       static_cast<double>(ir::size_of(graph_[id].type));
    };
    for (const Stage& stage : stages_) {
      const IndexSet run = run_of(stage);
      total.time +=
          refills(stage.indices) * (kCostOfAction + stage.cost * mean_points(stage.indices) +
                                    kCostOfRow * mean_points(stage.indices & ~run) +
                                    kCostOfSlab * count_slabs(stage.indices & ~run));
      const bool is_copied_out = (gaps_ & run) != 0;
      for (const ir::NodeId id : stage.outputs) {
        const bool is_table = !stage.first_component || step_.folds();
        // Folding goes over its terms several times, so they should fit the first cache.
        if (is_table || is_copied_out)
          add_table(stage.indices & ~summed_by(stage), id,
                    stage.first_component && is_table ? 8 : 1);
        if (!is_table && is_copied_out && !streams_.empty())
          total.time += kCostOfCopy * refills(kAll) * mean_points(kAll);
      }
      for (const ir::NodeId id : stage.inputs) {
        const IndexSet own = graph_[id].indices;
        if (graph_[id].op == ir::Op::Load && own != step_.all_indices())
          total.time += kCostOfFetch * refills(own) * mean_points(own);
        if (graph_[id].op == ir::Op::Load && tiling_.reads_in_place(step_, work_, id, stage, run)) {
          // It is read again, from the cache, though partly where other loads read too.
          if (own != stage.indices) add_table(own, id, 0.5);
          continue;
        }
        const bool is_spread = (own & run) != 0 && !ir::is_subset(run, own);
        if (!is_spread && !graph_[id].is_source()) continue;
        const IndexSet table = is_spread ? own | run : own;
        add_table(table, id);
        total.time += refills(own) * (kCostOfAction + kCostOfCopy * mean_points(table));
      }
    }
    for (const Stream& stream : streams_) total.time += kCostOfJump * jumps(stream);
    if (step_.folds())
      total.time += refills(kAll) * (kCostOfAction + kCostOfTotal * mean_points(~step_.reduced));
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
        if (tiling_.tile_points(kAll) >= long_run_ || !try_doubling(loop, kScratchBytesForRun))
          return;
      }
    }
  }

  /// Doubling one at a time would stop at the limit on scratch, which counts shared tables twice.
  void take_short_loops_whole() {
    constexpr std::int64_t kShortLoop = 8;
    if (work_.points() > 64 * kShortLoop * most_points_) most_points_ *= 4;
    for (TiledLoop& loop : tiling_.loops) {
      while (loop.extent <= kShortLoop && try_doubling(loop, kScratchBytesForRun)) {
      }
    }
  }

  void grow_where_it_pays() {
    constexpr double kWorthIt = 0.995;
    const double most_scratch =
        std::max(kScratchBytes, (long_run_ == kShortRun ? 1 : 2) * price().scratch);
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

  const step::Step& step_;
  const ir::Graph& graph_;
  const step::Work& work_;
  std::span<const Stage> stages_;
  std::int64_t lanes_;
  IndexSet flattened_;
  IndexSet gaps_ = 0;  ///< The loops along which the output does not continue the loop inside.
  IndexSet input_gaps_ = 0;  ///< Likewise for some load.
  std::int64_t most_points_ = 0;
  std::int64_t long_run_ = kLongRun;
  bool transposes_ = false;
  std::vector<Stream> streams_;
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

bool Tiling::reads_in_place(const step::Step& step, const step::Work& work, ir::NodeId load,
                            const Stage& stage, IndexSet run) const {
  const Strides& strides = work.stride_sets[step.load_of(step.graph[load]).stride_set];
  auto dense = static_cast<std::int64_t>(step.size_in_memory(load));
  bool is_contiguous = true;
  bool is_constant = !stage.needs_whole_run(step, load);
  for (const TiledLoop& loop : loops) {
    if (!ir::contains(run, loop.index)) continue;
    is_contiguous = is_contiguous && strides[loop.index] == dense;
    is_constant = is_constant && strides[loop.index] == 0;
    dense *= loop.tile;
  }
  return is_contiguous || is_constant;
}

Tiling choose_tiling(const step::Step& step, std::span<const Stage> stages, const Layout& layout,
                     const step::Work& work, std::int64_t lanes) {
  auto [tiling, time] = Tiler(step, stages, layout, work, lanes).run();
  if (work.stride_sets.empty() || tiling.loops.empty() || tiling.loops[0].extent >= 4 * lanes)
    return tiling;
  Layout rotated = layout;
  const auto longest = std::ranges::max_element(rotated.order, {},
                                                [&](std::size_t i) { return work.box[i].extent; });
  std::rotate(longest, longest + 1, rotated.order.end());
  auto [other, other_time] = Tiler(step, stages, rotated, work, lanes).run();
  return other_time < time ? other : tiling;
}

}  // namespace gridjit::cpu
