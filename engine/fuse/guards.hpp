// Keeps a host's functions out of the branches that are not taken, since they may fail there.
#pragma once

#include <functional>
#include <span>

#include "engine/ir/graph.hpp"

namespace gridjit::fuse {

/// Replaces `roots` by nodes in which each Native has the conditions that lead to it as its guard.
void guard_natives(ir::Graph& graph, std::span<ir::NodeId> roots);

/// The same for the nodes that are `chosen`. `make` is given each with its guard as its first
/// operand.
void guard_each(ir::Graph& graph, std::span<ir::NodeId> roots, bool (*chosen)(const ir::Node&),
                const std::function<ir::NodeId(const ir::Node&)>& make);

/// Whether it is a Native, or a loop that has one.
bool calls_native(const ir::Node& node);

}  // namespace gridjit::fuse
