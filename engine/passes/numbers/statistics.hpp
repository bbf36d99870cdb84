// The terms of var and logsumexp, and what is made of their totals. Each takes one pass, in any
// order. The Arithmetic must be widened, so that all of it is in double.
#pragma once

#include <array>
#include <functional>

#include "engine/passes/numbers/arithmetic.hpp"

namespace gridjit::passes {

using NodePair = std::array<ir::NodeId, 2>;
/// Gives the total of a term that has two values.
using FoldPair = std::function<NodePair(ir::Fold, NodePair)>;

/// Of `count` terms, which is a double.
Scalar variance(Arithmetic& math, Scalar term, Scalar count, const FoldPair& fold);
Scalar log_sum_exp(Arithmetic& math, Scalar term, const FoldPair& fold);

}  // namespace gridjit::passes
