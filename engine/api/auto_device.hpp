// Where a call runs that names no device and has no array to follow.
#pragma once

#include <gridjit/device.hpp>

#include "engine/run/job.hpp"

namespace gridjit::api {

/// The device that is estimated to finish first, among those that have the memory.
///
/// A GPU is charged for starting (its context and NVRTC), for its arithmetic at its own rates in
/// single and double precision, and for copying the results to the host: a caller who cannot know
/// where they will be must be ready to read them there. So a Gaussian on 384^3 points stays on the
/// CPU, where it takes less time than its copy would, and its integral on 4000^3 goes to a GPU. A
/// job that the CPU finishes before a GPU could start does not open the driver. The estimate
/// ignores what is warm, so a repeated call keeps its device while the same devices have room.
///
/// The job needs no arrays yet. Run `in_blocks`, its results need not fit a device at once.
Device fastest_device(const run::Job& job, bool in_blocks);

/// For work that only a GPU can do: the caller's current one if it is usable, or else the CPU.
Device gpu_if_usable();

}  // namespace gridjit::api
