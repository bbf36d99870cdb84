// Keeps a host's functions out of the branches that are not taken, since they may fail there.
#pragma once

#include <span>

#include "engine/ir/graph.hpp"

namespace gridjit::plan {

/// Replaces `roots` by nodes in which each Native has the conditions that lead to it as its guard.
void guard_natives(ir::Graph& graph, std::span<ir::NodeId> roots);

/// Whether it is a Native, or a loop that has one.
bool calls_native(const ir::Node& node);

}  // namespace gridjit::plan
