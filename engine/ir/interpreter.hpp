// What each operation means. It folds constants, computes uniform values for every back end, and
// is the reference that they are tested against.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/ir/graph.hpp"

namespace gridjit::ir {

using Operands = std::array<Bits, kMostOperands>;

/// The value of a node that has operands.
Bits apply(const Graph& graph, const Node& node, const Operands& operands);

/// The same, with the operands taken from a value per node.
Bits evaluate(const Graph& graph, const Node& node, std::span<const Bits> values);

/// A value per node, of which those of the uniform nodes are set.
std::vector<Bits> evaluate_uniforms(const Graph& graph, std::span<const Bits> parameters);

}  // namespace gridjit::ir
