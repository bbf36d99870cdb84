// Sums, products and extremes of integers, which are exact or fail as their operators are.
#pragma once

#include <functional>

#include "engine/ir/fold.hpp"
#include "engine/lower/arithmetic.hpp"

namespace gridjit::lower {

/// Adds a fold of one term to the reduction under way, and returns its result.
using AddFold = std::function<ir::NodeId(ir::Fold, ir::NodeId)>;

/// `term` is whole, and `fold` has a width of 1.
Scalar fold_integers(Arithmetic& math, ir::Fold fold, Scalar term, const AddFold& add_fold);

}  // namespace gridjit::lower
