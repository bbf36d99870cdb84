// Finds how low the form of a formula lets it go.
#pragma once

#include <map>

#include "engine/passes/derivatives/activity.hpp"

namespace gridjit::passes {

/// Interval arithmetic on lower ends alone: x^2 + y^2 has the floor 0, and 2 + cos(x) has 1. A sum
/// whose terms may cancel, as those of 1 + cos(x) do, has none. So what has a floor of 0 or more
/// loses digits only inside a square or the like.
class Floors {
 public:
  /// A value that stays this far from a point is not taken to come near it.
  static constexpr double kClearance = 0.01;

  Floors(Derivation& d, const Activity& activity) : d_(d), activity_(activity) {}

  /// It is -inf if the form tells nothing.
  double of(Id value);
  bool is_unsigned(Id value) { return of(value) >= 0; }
  /// Whether it drops the signs of its operands, as a square or a norm does.
  [[nodiscard]] bool is_even(const Active& entry) const;

 private:
  [[nodiscard]] double known(Id value) const;
  [[nodiscard]] double floor_of(const Active& entry) const;

  Derivation& d_;
  const Activity& activity_;
  std::map<Id, double> known_;
};

}  // namespace gridjit::passes
