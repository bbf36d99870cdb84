// Gives each way in which an array is loaded a buffer of its own.
//
// A block of `sum(m[i,k]*m[k,j] for k)` needs two small parts of m, which lie far apart. As one
// operand, m would be needed whole. So loads that move along different variables get *aliases* of
// it, each of which is an operand of its own. Tasks keep their numbers and their steps.
#pragma once

#include <set>

#include "engine/fuse/plan.hpp"

namespace gridjit::fuse {

struct Aliased {
  ir::Program program;
  Plan plan;
  ranges::Ranges ranges;
};

/// `inputs` are buffers. Their gathers stay with them.
Aliased with_aliases(Aliased call, const std::set<std::size_t>& inputs);

}  // namespace gridjit::fuse
