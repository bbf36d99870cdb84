// Plans the bodies of loops over arrays.
//
// Statements that follow each other over equal ranges become one task, if each reads what those
// before it store at its own point alone. That value then passes in a register, which is
// store-to-load forwarding, and an array that nothing else reads is never stored. So
// `k[i] = f(u[i-1], u[i+1]); u[i] += dt*k[i]` is one pass, and k takes no memory. A statement that
// reads its neighbours' new values starts another task. One that only copies a whole array, as
// `p[i] = u[i]` does in a wave, becomes a change of names, and the task goes on past it.
#pragma once

#include "engine/fuse/plan.hpp"

namespace gridjit::fuse {

/// Adds those joints, the copiers and the families, and finds the nests that are dead.
void plan_array_loops(const ir::Program& program, const Structure& structure, Plan& plan);

}  // namespace gridjit::fuse
