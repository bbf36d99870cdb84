// Runs a step that reduces. Each tile folds its own terms pairwise. Tiles add up in chunks that
// depend on the shapes alone, so the threads have no say in the result.
#pragma once

#include "engine/backends/cpu/schedule.hpp"

namespace gridjit::cpu {

void run_reduction(const step::Step& step, const Schedule& schedule, const step::Work& work,
                   int threads);

}  // namespace gridjit::cpu
