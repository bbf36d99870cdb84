#include "engine/backends/cpu/tile_runner.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "engine/backends/cpu/copy.hpp"
#include "engine/backends/cpu/folding.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/threads.hpp"

namespace gridjit::cpu {
namespace {

constexpr std::int64_t kValueBytes = 8;

std::int64_t count_tiles(const Tiling& tiling, ir::IndexSet along) {
  std::int64_t count = 1;
  for (const TiledLoop& loop : tiling.loops)
    count *= ir::contains(along, loop.index) ? loop.tiles() : 1;
  return count;
}

/// A value for each output and each kept point of one tile.
struct Planes {
  std::byte* data;
  std::int64_t stride;

  [[nodiscard]] std::byte* of(std::size_t output) const {
    return data + static_cast<std::int64_t>(output) * stride;
  }
  [[nodiscard]] Terms of(const step::Sink& sink) const { return {of(sink.first), of(sink.last())}; }
};

/// One thread's running totals for one tile of kept points.
class Totals {
 public:
  Totals(const step::Step& step, const Schedule& schedule, const step::Work& work)
      : step_(step),
        schedule_(schedule),
        work_(work),
        loops_(schedule.tiling.loops),
        plane_bytes_(schedule.tiling.tile_points(~step.reduced) * kValueBytes),
        memory_(runtime::allocate_host(3 * step.outputs.size() *
                                       static_cast<std::size_t>(plane_bytes_))) {}

  [[nodiscard]] Planes totals() const { return planes(0); }

  void add(const Tile& tile, bool is_first) {
    const Planes into = planes(is_first ? 0 : 1);
    std::ranges::copy(tile.extents, extents_.begin());
    for (std::size_t depth = 0; depth < loops_.size(); ++depth) {
      if (ir::contains(schedule_.tiling.summed, loops_[depth].index)) extents_[depth] = 1;
    }
    for (const step::Sink& sink : step_.sinks) {
      fold_tile(sink.fold(),
                {tile.scratch + schedule_.terms[sink.first].at,
                 tile.scratch + schedule_.terms[sink.last()].at},
                extents_, loops_.size());
    }
    for (std::size_t s = 0; s < step_.outputs.size(); ++s) {
      copy_box(tile.scratch + schedule_.terms[s].at, into.of(s), kValueBytes,
               kept_loops(tile.extents, schedule_.terms[s].strides, true));
    }
    if (is_first) {
      std::memset(planes(2).data, 0, step_.outputs.size() * static_cast<std::size_t>(plane_bytes_));
    } else {
      take(totals(), into);
    }
  }

  void add_errors() const {
    for (std::size_t s = 0; s < step_.outputs.size(); ++s) {
      cpu::add_errors(reinterpret_cast<double*>(totals().of(s)),
                      reinterpret_cast<const double*>(planes(2).of(s)), points_);
    }
  }

  void deliver(std::int64_t kept_tile, Planes results) {
    std::int64_t offset = 0;
    for (std::size_t depth = 0; depth < loops_.size(); ++depth) {
      const TiledLoop& loop = loops_[depth];
      if (is_reduced(depth)) continue;
      const std::int64_t origin = kept_tile % loop.tiles() * loop.tile;
      kept_tile /= loop.tiles();
      extents_[depth] = std::min(loop.tile, loop.extent - origin);
      strides_[depth] = work_.output.strides[loop.index];
      offset += origin * strides_[depth];
    }
    if (work_.output.accumulates) {
      for (std::size_t s = 0; s < step_.outputs.size(); ++s) {
        copy_box(work_.output.of_output(step_, s) + offset, planes(1).of(s), kValueBytes,
                 kept_loops(extents_, strides_, true));
      }
      take(results, planes(1));
    }
    for (std::size_t s = 0; s < step_.outputs.size(); ++s) {
      copy_box(results.of(s), work_.output.of_output(step_, s) + offset, kValueBytes,
               kept_loops(extents_, strides_, false));
    }
  }

 private:
  /// The totals, the latest terms, and the errors of sums.
  [[nodiscard]] Planes planes(std::int64_t which) const {
    return {
        static_cast<std::byte*>(memory_.get()) + which * std::ssize(step_.outputs) * plane_bytes_,
        plane_bytes_};
  }
  [[nodiscard]] bool is_reduced(std::size_t depth) const {
    return ir::contains(step_.reduced, loops_[depth].index);
  }

  void take(Planes into, Planes terms) const {
    for (const step::Sink& sink : step_.sinks) {
      add_terms(sink.fold(), into.of(sink), terms.of(sink), points_,
                reinterpret_cast<double*>(planes(2).of(sink.first)));
    }
  }

  /// Between `strides` and a dense plane, whose points it counts.
  std::span<CopyLoop> kept_loops(std::span<const std::int64_t> extents,
                                 std::span<const std::int64_t> strides, bool to_plane) {
    copy_loops_.clear();
    points_ = 1;
    for (std::size_t depth = 0; depth < loops_.size(); ++depth) {
      if (is_reduced(depth)) continue;
      const std::int64_t dense = points_ * kValueBytes;
      copy_loops_.push_back(
          {extents[depth], to_plane ? strides[depth] : dense, to_plane ? dense : strides[depth]});
      points_ *= extents[depth];
    }
    return copy_loops_;
  }

  /// Folds the reduced ones among the first `depths` loops, each into its position 0.
  void fold_tile(step::Fold fold, Terms table, std::span<const std::int64_t> extents,
                 std::size_t depths) const {
    const Strides& strides = schedule_.terms[0].strides;
    std::size_t innermost = 0;
    while (innermost < depths && (!is_reduced(innermost) || strides[innermost] == 0)) ++innermost;
    if (innermost == depths) return;
    const std::size_t depth = depths - 1;
    if (is_reduced(depth)) {
      fold_rows(fold, table, extents[depth], strides[depth] / kValueBytes);
      fold_tile(fold, table, extents, depth);
    } else if (depth == innermost + 1) {
      fold_rows(fold, table, extents[innermost], strides[innermost] / kValueBytes, extents[depth],
                strides[depth]);
    } else {
      for (std::int64_t i = 0; i < extents[depth]; ++i)
        fold_tile(fold, table + i * strides[depth], extents, depth);
    }
  }

  const step::Step& step_;
  const Schedule& schedule_;
  const step::Work& work_;
  const std::vector<TiledLoop>& loops_;
  std::int64_t plane_bytes_;
  std::shared_ptr<void> memory_;
  std::int64_t points_ = 0;
  // By depth, of the box being folded or delivered. A small call would feel their allocation.
  std::array<std::int64_t, std::numeric_limits<ir::IndexSet>::digits> extents_, strides_;
  std::vector<CopyLoop> copy_loops_;
};

/// How many parts the tiles of one kept point are cut into, so that threads have enough to share.
std::int64_t count_chunks(const step::Step& step, const Tiling& tiling) {
  constexpr std::int64_t kWantedParts = 512;
  constexpr std::int64_t kMostPartials = 1 << 20;
  if (!tiling.is_worth_threads) return 1;
  const std::int64_t kept_tiles = count_tiles(tiling, ~step.reduced);
  const std::int64_t values =
      kept_tiles * tiling.tile_points(~step.reduced) * std::ssize(step.outputs);
  return std::max<std::int64_t>(std::min({kWantedParts / kept_tiles, kMostPartials / values,
                                          count_tiles(tiling, step.reduced)}),
                                1);
}

}  // namespace

void run_reduction(const step::Step& step, const Schedule& schedule, const step::Work& work,
                   int threads) {
  const std::int64_t chunks = count_chunks(step, schedule.tiling);
  const std::int64_t kept_tiles = count_tiles(schedule.tiling, ~step.reduced);
  const std::int64_t reduced_tiles = count_tiles(schedule.tiling, step.reduced);
  const std::int64_t width = schedule.tiling.tile_points(~step.reduced);
  std::vector<double> partials(chunks == 1 ? 0
                                           : static_cast<std::size_t>(kept_tiles * chunks * width) *
                                                 step.outputs.size());
  const auto partials_of = [&](std::int64_t kept_tile, std::int64_t chunk) {
    return Planes{
        reinterpret_cast<std::byte*>(
            partials.data() + (kept_tile * std::ssize(step.outputs) * chunks + chunk) * width),
        chunks * width * kValueBytes};
  };
  const auto first_tile = [&](std::int64_t part) {
    return part / chunks * reduced_tiles + part % chunks * reduced_tiles / chunks;
  };

  runtime::parallel_for(kept_tiles * chunks, threads, [&](std::int64_t part, std::int64_t end) {
    Totals totals(step, schedule, work);
    run_tiles(schedule, work, first_tile(part), first_tile(end), [&](const Tile& tile) {
      totals.add(tile, tile.number == first_tile(part));
      if (tile.number + 1 < first_tile(part + 1)) return;
      totals.add_errors();
      if (chunks == 1) totals.deliver(part, totals.totals());
      for (std::size_t s = 0; chunks > 1 && s < step.outputs.size(); ++s) {
        std::memcpy(partials_of(part / chunks, part % chunks).of(s), totals.totals().of(s),
                    static_cast<std::size_t>(width * kValueBytes));
      }
      ++part;
    });
  });
  if (chunks == 1) return;
  Totals totals(step, schedule, work);
  for (std::int64_t tile = 0; tile < kept_tiles; ++tile) {
    for (const step::Sink& sink : step.sinks)
      fold_rows(sink.fold(), partials_of(tile, 0).of(sink), chunks, width);
    totals.deliver(tile, partials_of(tile, 0));
  }
}

}  // namespace gridjit::cpu
