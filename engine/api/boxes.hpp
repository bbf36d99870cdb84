// Runs a formula on a list of boxes, as one call.
//
// Each box is planned as a call of its own, or replayed if a box with its CallKey has been seen,
// but its launches go to an Agenda. Only when every box has passed its checks, and none has been
// found to write what another touches, does that run. So a thousand patches of a mesh cost a
// thousand plans after a regrid, and in the steps that follow a thousand replays and one launch.
#pragma once

#include <span>

#include "engine/api/formula.hpp"

namespace gridjit::api {

/// The boxes change `axes` and `options`, and add to `shared`.
void run_boxes(const Formula& formula, const Axes& axes, const Inputs& shared,
               const Options& options, std::span<const Kernel::Box> boxes,
               const backends::Toolchain& toolchain);

}  // namespace gridjit::api
