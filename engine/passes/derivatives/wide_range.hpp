// Computes a derivative's formula again, on numbers that neither overflow nor underflow.
#pragma once

#include "engine/passes/derivatives/activity.hpp"

namespace gridjit::passes {

/// Each number is m*exp(l), in double, so exp(u) is (1, u). The slope -exp(u)/(exp(u) + 1)^2 of the
/// Fermi function at u = 1000 is then -(1, 1000)/(1, 2000), which rounds to 0 only at the end. What
/// has left the range all the same, and is divided by, gives NaN.
///
/// It is computed only where `is_wanted`, and is `formula` elsewhere.
Id in_wide_range(Derivation& d, const Activity& activity, Id formula, Id is_wanted);

}  // namespace gridjit::passes
