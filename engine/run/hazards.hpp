// Finds the arrays that a pass would overwrite while they are still to be read.
#pragma once

#include <set>

#include "engine/run/job.hpp"

namespace gridjit::run {

/// Those that must be copied before pass number `writer` runs. Unless it runs `in_slabs`, its
/// reductions are complete before it writes.
std::set<ir::Source> endangered_by(const Job& job, std::size_t writer, bool in_slabs);

}  // namespace gridjit::run
