// Finds where a derivative's formula loses its digits, beside a removable singularity.
#pragma once

#include <map>
#include <optional>

#include "engine/lower/motion.hpp"

namespace gridjit::lower {

/// Numbers without a unit that are small near such a point, and the size below which each counts.
struct Gauges {
  std::multimap<Trace, Number> by_entry;
  double power = 0;  ///< That size is twice this power of an ULP of 1.
};

/// There are two kinds: a divisor that has no unit itself, as in x/expm1(x), and the argument of a
/// function if it has a factor in common with a divisor, as k*x has in sin(k*x)/x. The size of x
/// would not do, since it may be in any unit. `formula` is a derivative of `f`, of this `order`.
Gauges find_gauges(const Draft& draft, const Motion& motion, const Number& formula, const Number& f,
                   std::size_t order);

/// A running error bound, in ULP of 1. A sum adds the size of a term to it, and products and
/// quotients carry it on to first order. The slope of sin(x)/x is (cos(x) - sin(x)/x)/x, whose
/// bound is 1/x, so at x = 1e-16 none of its digits count.
///
/// Of `f` itself only the likes of exp(x) - 1 and log(1 + x) count, since t - t0 is exact. It is
/// unset if nothing in `formula` can cancel.
std::optional<Number> rounding_bound(Draft& draft, const Motion& motion, const Number& formula,
                                     const Number& f);

/// |real| + |imaginary|, which is within a factor of 1.5 of the modulus and needs no root.
Number size_of(Algebra& algebra, const Number& value);

}  // namespace gridjit::lower
