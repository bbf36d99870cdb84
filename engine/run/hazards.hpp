// Write-after-read hazards: finds the arrays that a pass would overwrite while they are still to be
// read. `a[i] = a[wrap(i+1)]` has one, so it reads from a copy of a, its *snapshot*. `a[i] =
// 2*a[i]` has none, since each point reads only the element that it writes.
#pragma once

#include <set>

#include "engine/run/job.hpp"

namespace gridjit::run {

/// Those that must be copied before pass number `writer` runs. Unless it runs `in_slabs`, its
/// reductions are complete before it writes.
std::set<ir::Source> endangered_by(const Job& job, std::size_t writer, bool in_slabs);

}  // namespace gridjit::run
