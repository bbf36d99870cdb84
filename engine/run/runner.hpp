// Runs a job's passes in order, each after its checks and the reductions that it needs.
#pragma once

#include <functional>

#include "engine/plan/work.hpp"
#include "engine/run/job.hpp"

namespace gridjit::run {

void run_job(Job& job, const Toolchain& toolchain);

/// Calls `visit` with each task and its first work, in the order they would run, but runs nothing
/// and touches no array.
void outline_job(Job& job, const std::function<void(std::size_t task, const plan::Work&)>& visit);

}  // namespace gridjit::run
