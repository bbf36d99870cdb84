// Where a task's loops read and write.
#pragma once

#include "engine/run/job.hpp"

namespace gridjit::run {

/// By variable: the positions that are being computed.
using Box = std::vector<ranges::Window>;

Box whole_box(const ranges::Ranges& ranges);

/// The footprints have a dimension for each of the task's variables.
Footprint locate(const Job& job, const fuse::Task& task, const fuse::Access& access,
                 const Box& box);
/// Of the first component.
Footprint locate_target(const Job& job, const fuse::Pass& pass, const Box& box);
std::int64_t component_stride(const Job& job, const fuse::Pass& pass);

}  // namespace gridjit::run
