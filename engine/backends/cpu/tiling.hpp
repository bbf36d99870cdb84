// Loop tiling: cuts a box into tiles whose tables fit a CPU's cache. It runs per call, and shapes
// no code.
//
// It is a greedy search on a cost model. A tile first grows along the innermost loops until its run
// is long, and then doubles along whichever loop saves the most estimated time, until none does or
// the tables fill the cache. For `sin(x)*exp(y)` that gives a long run of y, whose table of
// exponentials then serves many rows of x.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/backends/cpu/kernel_spec.hpp"
#include "engine/backends/cpu/stages.hpp"
#include "engine/step/work.hpp"

namespace gridjit::cpu {

struct TiledLoop {
  std::size_t index = 0;
  std::int64_t extent = 1;
  std::int64_t tile = 1;

  [[nodiscard]] std::int64_t tiles() const { return (extent - 1) / tile + 1; }
};

struct Tiling {
  /// Innermost first. Indices of extent 1 have no loop.
  std::vector<TiledLoop> loops;
  /// By stage: its innermost loops, flattened into one run that fills the vectors. All but the
  /// outermost of them lie in the tile whole.
  std::vector<ir::IndexSet> runs;
  /// The loops by depth, in the order in which tiles advance: the reduced ones first.
  std::vector<std::size_t> advance;
  /// The reduced loops that the last stage adds up itself, if any: its run and its first rows.
  ir::IndexSet summed = 0;
  std::int64_t tiles = 1;
  bool is_worth_threads = false;

  /// The points of a tile, counting only `indices`.
  [[nodiscard]] std::int64_t tile_points(ir::IndexSet indices) const;
  /// Whether a stage can read a load where it lies: it is contiguous along the run, or constant.
  [[nodiscard]] bool reads_in_place(const step::Step& step, const step::Work& work, ir::NodeId load,
                                    const Stage& stage, ir::IndexSet run) const;
};

/// `lanes` is the number of points that a stage computes at a time. The thread count has no say.
/// It departs from the order of `layout` if that would copy more.
Tiling choose_tiling(const step::Step& step, std::span<const Stage> stages, const Layout& layout,
                     const step::Work& work, std::int64_t lanes);

}  // namespace gridjit::cpu
