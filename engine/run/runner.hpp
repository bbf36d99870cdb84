// Runs a job's nests in order, each after its checks and the reductions that it needs.
//
// A reduction is computed on demand, for the box that its reader is about to run over. If the
// totals would be large, the reader is strip-mined into *slabs*: `u[i,j] / sum(u[i,k] for k)` on
// ten million rows sums and divides an eighth of the rows at a time. Totals that do not vary from
// slab to slab are kept, and so computed once.
#pragma once

#include <functional>

#include "engine/run/arguments.hpp"
#include "engine/run/job.hpp"
#include "engine/step/work.hpp"

namespace gridjit::run {

/// Runs one task over one box.
using Perform = std::function<void(std::size_t task, const step::Work&)>;

/// A job without `memory` is an *outline*: `perform` gets each task with its first work, in the
/// order they would run, and no array is touched.
void run_job(Job& job, const Perform& perform);

/// Part of one nest, or of one reduction.
struct Block {
  Box box;
  std::size_t task;
  std::optional<std::size_t> nest;
  step::Destination output{};  ///< Of a reduction.
  /// By task: reductions that are done already. Their data is where position 0 would lie.
  std::map<std::size_t, step::Destination> totals{};
};

void run_block(Job& job, const Perform& perform, const Block& block);

}  // namespace gridjit::run
