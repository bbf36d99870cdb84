// Finds where a derivative is spoilt because a rounded argument grazes a branch point.
#pragma once

#include <functional>
#include <optional>

#include "engine/passes/derivatives/activity.hpp"
#include "engine/passes/derivatives/rounding_bound.hpp"

namespace gridjit::passes {

/// The operand at one of whose values the slope of `entry` is infinite, as that of acos is at 1.
std::optional<Id> branching_argument(Derivation& d, const Active& entry);

struct Derived {
  Id f;
  std::size_t order;
  Id formula;  ///< The derivative of `f` by the plain rules.
  Id value;    ///< The same, with its limits.
  std::optional<Id> is_near_removable;
};

/// sqrt(2 - 2*cos(x)) has the slope 1 at x = 1e-9. But the radicand has rounded to 0 and its slope
/// has not, so the chain rule gives inf. That is right only where an argument crosses the branch
/// point, as in sqrt(1 - x^2) at 1. An argument *grazes* it if its slope changes by half within
/// four Newton steps towards it. There the formula is computed again, with the argument moved by as
/// much as it may have rounded, and the two must agree.
///
/// A square or a norm seems to graze 0 even where its operand crosses it. So there the operands are
/// tested and moved: 1 - cos(x) in log((1 - cos(x))^2). Those in a reduction or a loop cannot be
/// moved, so the ones that graze add to the rounding of its result, and that is moved.
///
/// This gives the value, or NaN where the two do not agree.
Id unless_grazing(Derivation& d, const Activity& activity, const LoopTangents& loops,
                  StateErrors& errors, const Derived& derived,
                  const std::function<bool()>& can_replay);

}  // namespace gridjit::passes
