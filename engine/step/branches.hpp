// Code sinking: finds the nodes that only one side of a choice needs, so that a kernel can skip
// them.
//
// The sides of selects form a tree, and each node sinks to the lowest common ancestor of its uses,
// as in global code motion. In `t = exp(x); x > 0 ? t*gamma(x) : t`, gamma and the product go
// behind a branch on `x > 0`, while exp, which both sides use, stays outside.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/ir/graph.hpp"

namespace gridjit::step {

struct Instruction {
  enum class Kind : std::uint8_t {
    Compute,
    Enter,  ///< What follows, up to its Leave, matters only where `node` is `when`.
    Leave,
  };

  Kind kind;
  ir::NodeId node;
  bool when = false;
  /// Of Enter and Leave: the nodes between them that are used later. Where they are skipped, any
  /// value will do.
  std::vector<ir::NodeId> kept{};
  bool is_rare =
      false;  ///< Of Enter and Leave: whether the side is for NaN, or is marked seldom taken.
};

/// `nodes` are in the graph's order, and `outputs` are always needed. A side that costs less than
/// a branch gets none.
std::vector<Instruction> order_with_branches(const ir::Graph& graph,
                                             std::span<const ir::NodeId> nodes,
                                             std::span<const ir::NodeId> outputs);

}  // namespace gridjit::step
