// Keeps the calls that do not depend on a loop's state from being made for a loop that skips them.
#pragma once

#include <vector>

#include "engine/fuse/step_builder.hpp"
#include "engine/ir/program.hpp"

namespace gridjit::fuse {

/// As close_loop, for a program that has native functions.
std::vector<ir::NodeId> close_loop_with_guards(StepBuilder& step, const ir::Recurrence& loop);

}  // namespace gridjit::fuse
