// Where a task's loops read and write.
#pragma once

#include "engine/run/job.hpp"

namespace gridjit::run {

/// By variable: the positions that are being computed.
using Box = std::vector<plan::Window>;

Box whole_box(const plan::Ranges& ranges);

/// The footprints have a dimension for each of the task's variables.
Footprint locate(const Job& job, const plan::Task& task, const plan::Access& access,
                 const Box& box);
/// Of the first component.
Footprint locate_target(const Job& job, const plan::Pass& pass, const Box& box);
std::int64_t component_stride(const Job& job, const plan::Pass& pass);

}  // namespace gridjit::run
