// Cuts a call into the SplitStages of the public interface, and finds what each block of one reads.
// It is a map-reduce: `u/sum(u)` has one for the sum, whose blocks give partial totals, and one for
// the quotient, each of whose blocks reads its own part of u and the combined total.
//
// Bins are such a stage too. Each block of p in `sum(w[p] for p if a[p] in x)` gives totals for all
// the cells, and those combine cell by cell. A running reduction is a stage that has no loop for
// its own index, so that nothing can cut it there: a block of `cumsum(m[i,j] for j)` is whole rows.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include <gridjit/split.hpp>

#include "engine/fuse/halos.hpp"
#include "engine/fuse/plan.hpp"

namespace gridjit::fuse {

struct SplitPlan {
  /// What a stage is made of.
  struct Part {
    std::size_t task;
    std::optional<std::size_t> nest{};   ///< Of a result.
    std::vector<std::size_t> sources{};  ///< By operand: its buffer, or its task.
    std::map<ArrayDimension, Halo> halos{};
    std::set<std::size_t> gathered{};  ///< The buffers that it gathers from.
  };

  std::vector<SplitStage> stages;
  std::vector<Part> parts;
  /// The buffers that some block needs all of along a cut. Aliases may spare it that.
  std::set<std::size_t> joined;
};

/// Each iteration of a loop over arrays needs all the blocks of the one before.
void refuse_array_loops(const ir::Program& program, const frontend::Source& text);

/// Each result is a stage, and so is each long reduction that runs, has bins, or is over a
/// dimension of the grid or along one of `cuts`. Other reductions are computed within the blocks
/// that need them. `parameters` are the plan's values.
SplitPlan plan_split(const ir::Program& program, const Plan& plan, const ranges::Ranges& ranges,
                     std::span<const ir::Bits> parameters, const std::vector<SplitCut>& cuts,
                     const frontend::Source& text);

}  // namespace gridjit::fuse
