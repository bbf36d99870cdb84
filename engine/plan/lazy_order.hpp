// Orders the nodes of one point so that it computes nothing for a side that it does not take.
#pragma once

#include <optional>

#include "engine/plan/branches.hpp"

namespace gridjit::plan {

/// A node that several sides need is computed in each. It gives up if that multiplies the code, as
/// a long chain of choices can. Nodes without operands are taken as given.
std::optional<std::vector<Instruction>> order_lazily(const ir::Graph& graph,
                                                     std::span<const ir::NodeId> outputs);

}  // namespace gridjit::plan
