// Estimates the rounding error of a derivative's formula.
#pragma once

#include <optional>

#include "engine/passes/derivatives/activity.hpp"

namespace gridjit::passes {

/// A running error bound, in ULP of 1. A sum adds the size of a term to it, a function near its
/// root adds that of its argument, and products and quotients carry it on to first order. The slope
/// of sin(x)/x is (cos(x) - sin(x)/x)/x, whose bound is 1/x, so at x = 1e-16 none of its digits
/// count. It is unset if nothing in `formula` can cancel.
std::optional<Id> rounding_bound(Derivation& d, const Activity& activity, Id formula);

/// Whether a sliding operand was computed, as in exp(x) - 1. Those of t - t0 are exact.
bool has_rounded_operand(const Derivation& d, const Activity& activity, const Active& entry);

/// The functions whose value has no unit, and passes through 0 with a slope of about 1.
inline constexpr std::string_view kVanishingFunctions =
    "sin cos tan sinh tanh asin acos atan asinh acosh atanh expm1 log log2 log10 log1p erf j0 j1 "
    "jn jv i1 iv spherical_jn sinpi cospi np.sinc erfinv dawsn lambertw gammainc lgamma digamma "
    "airyai airybi hermite genlaguerre legendre chebyt gegenbauer";

}  // namespace gridjit::passes
