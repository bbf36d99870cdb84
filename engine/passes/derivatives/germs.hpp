// Arithmetic on the leading terms of numbers near a point.
#pragma once

#include <span>
#include <string_view>

#include "engine/passes/derivatives/derivation.hpp"

namespace gridjit::passes {

/// How a number behaves as t falls to 0: as c + a*t^p, but for terms that are smaller than t^p.
/// So x*sqrt(x) at x = 0 + t has the derivative (0, 1, 1/2) + (0, 1, 1)*(0, 1/2, -1/2), which is
/// (0, 3/2, 1/2) and tends to 0.
///
/// Where terms cancel, `a` is 0, and where it is NaN only the order p is known. Whatever needs more
/// than that is NaN in turn, so a limit is right or NaN. With p = inf it is exactly c. With p < 0,
/// c is 0. Outside a function's domain, c is NaN.
struct Germ {
  Id c;
  Id a;
  Id p;
  bool is_fixed = false;  ///< Whether p is known to be inf, which saves code.
};

class Germs {
 public:
  explicit Germs(Derivation& d) : d_(d) {}

  Germ fixed(Id value);
  /// `formula` is in c, a and p of `x`, in d, b and q of `y`, and in `names`. It defines C, A and
  /// P.
  Germ by_rule(std::string_view formula, const Germ& x, const Germ& y,
               Derivation::Environment names = {});
  Id limit(const Germ& x);

  Germ binary(frontend::Operator op, const Germ& x, const Germ& y);
  Germ negated(const Germ& x);
  /// 1 where it is not 0.
  Germ truth(const Germ& x);
  Germ select(const Germ& condition, const Germ& x, const Germ& y);
  Germ call(const ir::Function& function, std::span<const Germ> arguments);
  Germ norm(std::span<const Germ> components);

 private:
  Derivation::Environment lead_of(const Germ& x);
  Id value_of(std::string_view formula, const Germ& x, const Germ& y);
  Germ constant(double value) { return fixed(d_.real(value)); }
  Germ sum(const Germ& x, const Germ& y);
  Germ product(const Germ& x, const Germ& y, Id c);
  Germ power(const Germ& x, const Germ& y);
  Germ compare(frontend::Operator op, const Germ& x, const Germ& y);
  Germ sign(const Germ& x);
  Germ remainder(const Germ& x, const Germ& y, Id c, const Germ& like);
  Germ step(const ir::Function& function, const Germ& x);
  Germ smooth(const ir::Function& function, std::vector<Id> values, std::size_t moving,
              const Germ& x);
  Germ each_part(const ir::Function& function, const Germ& x);
  Germ angle(const Germ& y, const Germ& x);

  Derivation& d_;
};

}  // namespace gridjit::passes
