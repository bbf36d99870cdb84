// Takes the limits of a derivative's formula from both sides of a point.
#pragma once

#include "engine/passes/derivatives/activity.hpp"

namespace gridjit::passes {

struct OneSided {
  Id mean;      ///< Of the sides that lie in the function's domain.
  Id is_level;  ///< Whether those agree.
  Id is_steep;  ///< Whether one is infinite, but grows more slowly than at a pole.
  Id leap;      ///< How far the function's own limits are from its value.
};

/// Of `formula`, which is the derivative of `f`, as the variables come along a line that follows no
/// axis or diagonal. It is computed only where `is_wanted`.
OneSided one_sided_limits(Derivation& d, const Activity& activity, const LoopTangents& loops,
                          Id formula, Id f, Id is_wanted);

}  // namespace gridjit::passes
