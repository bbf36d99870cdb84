// Runs a schedule's tasks over tiles.
#pragma once

#include <cstdint>

#include "engine/cpu/schedule.hpp"
#include "engine/plan/work.hpp"

namespace gridjit::cpu {

/// Runs tiles `begin` to `end - 1` on this thread.
void run_tiles(const Schedule& schedule, const plan::Work& work, std::int64_t begin,
               std::int64_t end);

}  // namespace gridjit::cpu
