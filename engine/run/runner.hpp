// Runs a job's passes in order, each after its checks and the reductions that it needs.
#pragma once

#include <functional>

#include "engine/run/addresses.hpp"
#include "engine/run/job.hpp"
#include "engine/step/work.hpp"

namespace gridjit::run {

void run_job(Job& job, const Toolchain& toolchain);

/// Part of one pass, or of one reduction.
struct Block {
  Box box;
  std::size_t task;
  std::optional<std::size_t> pass;
  step::Destination output{};  ///< Of a reduction.
  /// By task: reductions that are done already. Their data is where position 0 would lie.
  std::map<std::size_t, step::Destination> totals{};
};

void run_block(Job& job, const Toolchain& toolchain, const Block& block);

/// Calls `visit` with each task and its first work, in the order they would run, but runs nothing
/// and touches no array.
void outline_job(Job& job, const std::function<void(std::size_t task, const step::Work&)>& visit);

}  // namespace gridjit::run
