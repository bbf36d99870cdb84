// Gives a derivative its value at the points where its plain formula may mislead.
#pragma once

#include "engine/passes/derivatives/activity.hpp"
#include "engine/passes/derivatives/doubts.hpp"
#include "engine/passes/derivatives/removable_points.hpp"
#include "engine/passes/derivatives/rounding_bound.hpp"

namespace gridjit::passes {

/// Where a derivative goes next.
enum class Destination : std::uint8_t {
  Result,
  Term,   ///< Of a reduction. The mean of two slopes adds up rightly, but has no slope itself.
  State,  ///< Of a loop, in which a later kink could undo this one. So a kink gives NaN.
};

/// Wherever a function is smooth, its derivative is the limit of the derivatives nearby. So at a
/// step of the formula, or at 0/0, this takes the limits from both sides. The stable softplus
/// max(x, 0) + log1p(exp(-abs(x))) has the slope 1 - 1/2 just after 0, and 0 + 1/2 just before.
/// Where a divisor leaves the range, it takes wider numbers. Very near 0/0 or a branch point, it
/// gives NaN if rounding has spoilt the value. Other points pay only for the tests.
class Settler {
 public:
  /// The first of `variables` is that of the derivative, and the others are those of inner ones.
  Settler(Derivation& d, std::vector<Id> variables, SlopeOf slope_of)
      : d_(d), variables_(std::move(variables)), slope_of_(std::move(slope_of)) {}

  /// `formula` is the derivative of `operand` by the plain rules.
  Id settle(Id formula, Id operand, Destination destination);

  /// The truth that holds where `test` is tied, unless its form rules that out.
  std::optional<Id> tie_in(Id test);

  [[nodiscard]] bool may_hide_kink(Id value) const {
    return Activity(d_, {&value, 1}, variables_, loops).may_hide_kink(value);
  }

  LoopTangents loops;

 private:
  /// The value of `formula` at every point, and where it is level if a Term asks.
  std::pair<Id, std::optional<Id>> mend(const Activity& activity, Id formula, Id f,
                                        Destination destination, const Doubts& doubts);
  [[nodiscard]] bool can_replay(const Activity& activity, std::span<const Id> roots,
                                std::size_t most_parts) const;

  Derivation& d_;
  std::vector<Id> variables_;
  SlopeOf slope_of_;
  StateErrors state_errors_;
};

}  // namespace gridjit::passes
