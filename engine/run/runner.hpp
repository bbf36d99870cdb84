// Runs a job's nests in order, each after its checks, and repeats those of its loops over arrays.
#pragma once

#include "engine/run/task_runner.hpp"

namespace gridjit::run {

/// A job without `memory` is an *outline*: `perform` gets each task with its first work, in the
/// order they would run, and no array is touched. Otherwise several threads may call it at once.
void run_job(Job& job, const Perform& perform);

void run_block(Job& job, const Perform& perform, const Block& block);

}  // namespace gridjit::run
