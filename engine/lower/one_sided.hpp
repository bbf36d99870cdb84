// Takes the limits of a derivative's formula from both sides of a point.
#pragma once

#include "engine/lower/motion.hpp"

namespace gridjit::lower {

struct OneSided {
  Number mean;      ///< Of the sides that lie in the function's domain.
  Number is_level;  ///< Whether those agree.
  Number is_steep;  ///< Whether one is infinite, but grows more slowly than at a pole.
  Number leap;      ///< How far the function's own limits are from its value.
};

/// Of `formula`, which is the derivative of `f`, as the variables come along a line that follows no
/// axis or diagonal. It is computed only where `is_wanted`.
OneSided one_sided_limits(Draft& draft, const Motion& motion, LoopTangents& loops,
                          const Number& formula, const Number& f, Scalar is_wanted);

}  // namespace gridjit::lower
