// What a call makes of its axes: their tables, and the facts that bins need.
#pragma once

#include <memory>

#include "engine/run/job.hpp"

namespace gridjit::run {

std::int64_t length_of_table(const AxisDefinition& axis, ir::Buffer::Kind kind);

/// On the job's device. The weights and the edges of a window are those of its whole parent.
std::shared_ptr<const void> tabulate_axis(const NamedAxis& named, ir::Buffer::Kind kind,
                                          const Job& job);

/// 1, or -1 if it falls. It refuses an axis that has no cells.
double direction_of(const NamedAxis& named);

/// Of a uniform axis.
double last_edge_of(const AxisDefinition& axis);

}  // namespace gridjit::run
