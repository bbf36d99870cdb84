// Lazy evaluation for one point: it computes nothing for a side that it does not take, so
// `x > 0 ? log(x) : 0` raises no floating-point exception at -1, where the host may trap them.
#pragma once

#include <optional>

#include "engine/step/branches.hpp"

namespace gridjit::cpu {

/// A node that several sides need is computed in each. It gives up if that multiplies the code, as
/// a long chain of choices can. Nodes without operands are taken as given.
std::optional<std::vector<step::Instruction>> order_lazily(const ir::Graph& graph,
                                                           std::span<const ir::NodeId> outputs);

}  // namespace gridjit::cpu
