// Finds the even powers of roots and norms, which are smooth at 0 although their parts are not.
#pragma once

#include <map>
#include <optional>

#include "engine/lower/motion.hpp"

namespace gridjit::lower {

/// With r = hypot(x, y), it knows r/s as a multiple of that root, and so writes (r/s)^2 as
/// (x/s)^2 + (y/s)^2, whose derivatives of every order are plain.
class EvenPowers {
 public:
  EvenPowers(Draft& draft, const std::vector<Trace>& variables)
      : draft_(draft), variables_(variables) {}

  /// A twin of `entry` without the root, if it has one. It must see operands before their users.
  std::optional<Number> visit(const Tape::Entry& entry);

 private:
  struct Multiple {
    Trace root;
    Number factor;
  };

  [[nodiscard]] const Multiple* multiple_of(const Number& value) const;
  Number times(const Number& a, const Number& b);
  Number product(const Multiple& a, const Multiple& b);
  std::optional<Number> of_power(const Tape::Entry& entry);

  Draft& draft_;
  const std::vector<Trace>& variables_;
  std::map<Trace, Multiple> multiples_;
};

}  // namespace gridjit::lower
