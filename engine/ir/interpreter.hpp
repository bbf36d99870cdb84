// What each operation means. It folds constants, computes uniform values for every back end, and
// is the reference that they are tested against.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include <gridjit/dtype.hpp>

#include "engine/ir/native.hpp"

namespace gridjit::ir {

using Operands = std::array<Bits, kMostOperands>;

/// The value of a node that has operands, and is no Repeat.
Bits apply(const Graph& graph, const Node& node, const Operands& operands);

/// The same, with the operands taken from a value per node. A loop calls `each_turn`, if given.
Bits evaluate(const Graph& graph, const Node& node, std::span<const Bits> values,
              const std::function<void()>& each_turn = {});

/// `dtype` is real.
Bits read_element(const std::byte* address, DType dtype);

/// A value per node, of which those of the uniform nodes are set.
std::vector<Bits> evaluate_uniforms(const Graph& graph, std::span<const Bits> parameters);

}  // namespace gridjit::ir
