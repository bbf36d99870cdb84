// Finds where a derivative is taken very near a removable singularity.
#pragma once

#include <functional>
#include <optional>

#include "engine/passes/derivatives/activity.hpp"

namespace gridjit::passes {

/// The derivative of a value by the last variable; unset if it is 0 or was not needed.
using SlopeOf = std::function<std::optional<Id>(const Id&)>;

struct RemovablePoint {
  Id is_near;
  std::optional<Id> bound;  ///< On the rounding of the formula, if anything in it can cancel.
};

/// Unset if the form of `f` rules it out. `formula` is a derivative of
/// `f`, of this `order`. The size of a divisor says nothing, since it may be in any unit. So a
/// number without a unit must be small, and be tied to a divisor in one of three ways:
///
/// - It is a factor of the divisor: expm1(x) in x/expm1(x). A difference counts by its size beside
///   its first term.
/// - It is a factor of the numerator, and Newton's step puts its root about where it puts the
///   divisor's: x^2 - 4 in (x^2 - 4)/(x - 2). At the other zeros of sin(x)/x, that fails.
/// - It is an argument or a relative shift with a factor that `formula` divides by: sqrt(x) in
///   cos(sqrt(x)), and x/4 in (sqrt(4 + x) - 2)/x.
///
/// A reduction or a loop counts by its size beside its rounding bound, if it has a series in the
/// other side of the line: sum(1 - cos(n*x) for n)/x^2.
std::optional<RemovablePoint> near_removable_point(Derivation& d, const Activity& activity,
                                                   Id formula, Id f, std::size_t order,
                                                   const SlopeOf& slope_of);

}  // namespace gridjit::passes
