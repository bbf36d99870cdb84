// What one call gives a task: where its loops read and write, and the values of its Parameter
// nodes.
#pragma once

#include "engine/run/job.hpp"

namespace gridjit::run {

/// By variable: the positions that are being computed.
using Box = ranges::Box;

Box whole_box(const ranges::Ranges& ranges);

/// The footprints have a dimension for each of the task's variables.
Footprint locate(const Job& job, const fuse::Task& task, const fuse::Access& access,
                 const Box& box);
/// Of the first component.
Footprint locate_target(const Job& job, const fuse::LoopNest& nest, const Box& box);
/// Of all components, which are its last dimension.
Footprint locate_components(const Job& job, const fuse::LoopNest& nest, const Box& box);
std::int64_t component_stride(const Job& job, const fuse::LoopNest& nest);
/// The targets that a joint stores, if their strides agree.
std::optional<step::Destination> locate_joint(const Job& job, const fuse::LoopNest::Joint& joint,
                                              const Box& box);
/// By dimension of an assigned array.
Box elements_written(const Job& job, const ir::Assignment& assignment);

/// For the parameters of inputs and axes, which are known before any range is. An input that is
/// null is 1.
ir::Bits given_value(const ir::Parameter& parameter, const Axes& axes,
                     const std::vector<const Input*>& inputs);

/// For those of variables.
ir::Bits range_value(const ir::Parameter& parameter, const ranges::Range& range);

/// By slot.
std::vector<ir::Bits> parameter_values(const Job& job);

}  // namespace gridjit::run
