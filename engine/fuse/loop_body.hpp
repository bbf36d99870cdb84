// Moves what depends on a loop's state out of a step's graph, into a body of its own.
#pragma once

#include <vector>

#include "engine/fuse/step_builder.hpp"
#include "engine/ir/program.hpp"

namespace gridjit::fuse {

/// `loop` is in the nodes of `step`. Returns the state after the last
/// iteration. What does not depend on the state stays outside, and is computed once.
std::vector<ir::NodeId> close_loop(StepBuilder& step, const ir::Recurrence& loop);

}  // namespace gridjit::fuse
