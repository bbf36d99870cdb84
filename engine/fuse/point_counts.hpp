// Loops whose count differs from point to point. The back ends know only uniform counts, so such a
// loop counts down in its state: `repeat n while c {...}` becomes
// `left = n; repeat for ever while left > 0 and c { left = left - 1; ... }`.
#pragma once

#include <span>

#include "engine/fuse/step_builder.hpp"

namespace gridjit::fuse {

/// The same loop with a uniform count. The countdown is the last of its state.
ir::Recurrence with_countdown(StepBuilder& step, ir::Recurrence loop);

/// Replaces `roots` by nodes in which a count that is no constant is 0 where no choice takes its
/// loop. A kernel may run both sides of `n < 50 ? f(n) : 0`, and would then wait for the largest n.
void skip_unneeded_loops(ir::Graph& graph, std::span<ir::NodeId> roots);

}  // namespace gridjit::fuse
