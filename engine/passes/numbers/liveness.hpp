// Finds the nodes that a program needs, and drops the exact arithmetic that nothing uses.
//
// Every real that is made of whole numbers has an integer shadow, and most go unused. In
// `n = 0; repeat 9 { n = n + 1 }; 2*k*x*n`, the loop need not carry the shadow of n, and no call
// need prove that 2*k fits in 64 bits.
#pragma once

#include <optional>
#include <vector>

#include "engine/ir/program.hpp"

namespace gridjit::passes {

/// By node: whether one of `pending` needs it. The walk does not look behind nodes that are `ends`.
std::vector<bool> find_live(const ir::Program& program, std::vector<ir::NodeId> pending,
                            std::optional<ir::Op> ends = {});

std::vector<ir::NodeId> stores_of(const ir::Program& program);

/// Dead-code elimination, for what is not found through operands: the idle state of loops, the
/// totals of a group, and assumptions.
void drop_unused(ir::Program& program);

}  // namespace gridjit::passes
