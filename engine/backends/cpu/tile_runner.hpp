// Runs a schedule's actions over tiles.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "engine/backends/cpu/schedule.hpp"
#include "engine/step/work.hpp"

namespace gridjit::cpu {

/// A tile whose actions have run.
struct Tile {
  std::int64_t number;
  std::span<const std::int64_t> extents;  ///< By depth.
  std::byte* scratch;
};

/// Runs tiles `begin` to `end - 1` on this thread.
void run_tiles(const Schedule& schedule, const step::Work& work, std::int64_t begin,
               std::int64_t end, const std::function<void(const Tile&)>& after_each = {});

/// Runs a step that reduces. Each tile folds its own terms pairwise. Tiles add up in chunks that
/// depend on the shapes alone, so the threads have no say in the result.
void run_reduction(const step::Step& step, const Schedule& schedule, const step::Work& work,
                   int threads);

}  // namespace gridjit::cpu
