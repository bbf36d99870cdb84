// Sibling fusion: tasks that run over equal ranges, and read their largest operand alike, become
// one task with all their sinks. `[sum(t), sum(t*a), max(t)]` then makes one pass, and computes t
// once.
//
// Reductions join if they are equally far from the leaves of the plan, so that neither needs the
// other. The outermost go first, which makes siblings of the reductions inside them. Results join
// as an alternative to their own tasks, since only a call knows whether their strides agree.
#pragma once

#include "engine/fuse/plan.hpp"

namespace gridjit::fuse {

void fuse_siblings(const ir::Program& program, const Structure& structure, Plan& plan);

}  // namespace gridjit::fuse
