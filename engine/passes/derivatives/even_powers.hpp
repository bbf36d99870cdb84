// Finds the even powers of roots and norms, which are smooth at 0 although their parts are not.
#pragma once

#include <map>
#include <optional>

#include "engine/passes/derivatives/activity.hpp"

namespace gridjit::passes {

/// With r = hypot(x, y), it knows r/s as a multiple of that root, and so writes (r/s)^2 as
/// (x/s)^2 + (y/s)^2, whose derivatives of every order are plain.
class EvenPowers {
 public:
  EvenPowers(Derivation& d, const std::vector<Id>& variables) : d_(d), variables_(variables) {}

  /// `entry` rewritten without the root, if it has one. It must see operands before their users.
  std::optional<Id> visit(const Active& entry);

 private:
  struct Multiple {
    Id root;
    Id factor;
  };

  [[nodiscard]] const Multiple* multiple_of(Id value) const;
  Id times(Id a, Id b);
  Id product(const Multiple& a, const Multiple& b);
  std::optional<Id> of_power(const Active& entry);

  Derivation& d_;
  const std::vector<Id>& variables_;
  std::map<Id, Multiple> multiples_;
};

}  // namespace gridjit::passes
