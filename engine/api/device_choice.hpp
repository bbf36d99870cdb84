// Chooses the device of a call.
#pragma once

#include <optional>

#include <gridjit/device.hpp>

#include "engine/run/job.hpp"

namespace gridjit::api {

/// That of the arrays, else the one `asked` for, else $GRIDJIT_DEVICE. It may be `auto`.
Device given_device(Device asked, std::optional<Device> of_arrays);

/// For `auto`: the device that is estimated to finish first, among those that have the memory.
///
/// Each back end that can run the job bids for it, and pays for bringing the results to the host: a
/// caller who cannot know where they will be must be ready to read them there. So a Gaussian on
/// 384^3 points stays on the CPU, where it takes less time than its copy would, and its integral on
/// 4000^3 goes to a GPU. Bids ignore what is warm, so a repeated call keeps its device while the
/// same devices have room.
///
/// The job needs no arrays yet. Run `in_blocks`, its results need not fit a device at once.
Device automatic_device(const run::Job& job, bool has_stream, bool in_blocks);

/// Throws unless `backend` has a form of each native function that the plan calls.
void require_natives_on(const backends::Backend& backend, const ir::Program& program,
                        const fuse::Plan& plan, const frontend::Source& text);

}  // namespace gridjit::api
