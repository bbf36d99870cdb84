// Expands reductions over indices and axes.
#pragma once

#include <vector>

#include "engine/passes/numbers/reads.hpp"

namespace gridjit::passes {

/// Returns what each Component of the Reduce stands for.
std::vector<Number> expand_reduction(ProgramBuilder& out, Reads& reads, hir::Id id);

}  // namespace gridjit::passes
