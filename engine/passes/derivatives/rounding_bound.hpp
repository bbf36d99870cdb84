// Estimates the rounding error of a derivative's formula.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "engine/passes/derivatives/floors.hpp"

namespace gridjit::passes {

/// By a loop's Carried: the Carried of its rounding error, unless that is left out.
using StateErrors = std::map<Id, std::optional<Id>>;

/// A running error bound, in ULP of 1. A sum adds the size of a term to it, a function near its
/// root adds that of its argument, and products and quotients carry it on to first order. The slope
/// of sin(x)/x is (cos(x) - sin(x)/x)/x, whose bound is 1/x, so at x = 1e-16 none of its digits
/// count.
///
/// The bound of a reduction is another over the bounds of its terms, so sum(1 - cos(n*x) for n) has
/// sum(1 for n).
///
/// A loop carries an error along with each value of its state. A bound would grow there even where
/// errors undo themselves, as in Newton's method or an orbit. So the error has a sign, and is
/// passed on as a tangent is. Then the bound of the iteration's own rounding moves it away from 0.
/// So s = s - s/2 has about d = d/2 + abs(s), which shrinks as s does.
class RoundingBound {
 public:
  /// Unset if nothing can cancel.
  using Bound = std::optional<Id>;
  /// How much of the `bound` of a `value` counts, where a term or a state squares it.
  using Sieve = std::function<Bound(Id value, Id bound)>;

  /// It takes the results of reductions and the state of loops for exact.
  RoundingBound(Derivation& d, const Activity& activity)
      : floors(d, activity), d_(d), activity_(activity) {}
  /// The derivatives by one variable share the `errors`, so that a loop carries each once.
  RoundingBound(Derivation& d, const Activity& activity, StateErrors& errors, Sieve sieve = {})
      : floors(d, activity),
        d_(d),
        activity_(activity),
        sieve_(std::move(sieve)),
        errors_(&errors) {}

  Bound of(Id formula) { return run(formula, outermost_); }

  Floors floors;

 private:
  struct Scope {
    std::size_t depth = 0;  ///< How many reductions and loops have led to it.
    std::map<Id, Bound> known{};
  };

  Bound run(Id formula, Scope& scope);
  Bound of_operation(const Active& entry, Scope& scope);
  Bound sifted(Id operand, Scope& scope);
  Bound of_even(const Active& entry, Scope& scope);
  Bound of_total(const Active& entry, std::size_t depth);
  Bound of_reduction(const Active& entry, Scope& inside);
  const std::map<Id, Id>& of_loop(Id id, std::size_t depth);
  Bound error_of(Id carried, std::size_t depth);
  void add_errors(const std::vector<Id>& wanted, std::size_t depth);
  [[nodiscard]] bool is_rounded(Id operand) const;
  Bound scaled(const Bound& bound, std::string_view formula, const Active& entry);
  Bound plus(const Bound& a, const Bound& b);

  Derivation& d_;
  const Activity& activity_;
  Sieve sieve_;
  StateErrors* errors_ = nullptr;
  /// If this finds the rounding of one iteration: what asked for it, and a Carried of that loop.
  RoundingBound* parent_ = nullptr;
  Id iterated_{};
  Scope outermost_;
  // All scopes share these.
  std::map<Id, Bound> reductions_;
  std::map<Id, std::map<Id, Id>> loops_;  ///< By Loop, and by Carried: the bound of its Final.
};

/// Whether a sliding operand was computed, as in exp(x) - 1. Those of t - t0 are exact.
bool has_rounded_operand(const Derivation& d, const Activity& activity, const Active& entry);

/// The functions whose value has no unit, and passes through 0 with a slope of about 1.
inline constexpr std::string_view kVanishingFunctions =
    "sin cos tan sinh tanh asin acos atan asinh acosh atanh expm1 log log2 log10 log1p erf j0 j1 "
    "jn jv i1 iv spherical_jn sinpi cospi np.sinc erfinv dawsn lambertw gammainc lgamma digamma "
    "airyai airybi hermite genlaguerre legendre chebyt gegenbauer";

}  // namespace gridjit::passes
