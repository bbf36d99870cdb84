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

}  // namespace gridjit::cpu
