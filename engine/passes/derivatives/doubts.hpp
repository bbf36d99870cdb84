// Finds the points at which the rules of differentiation may mislead.
#pragma once

#include <optional>

#include "engine/passes/derivatives/activity.hpp"

namespace gridjit::passes {

/// The truths are unset where the formula's form rules them out, as it does for sin(x)*exp(-x^2).
struct Doubts {
  std::optional<Id> at_step;       ///< A comparison is tied, a step is met, or a root is 0.
  std::optional<Id> out_of_range;  ///< A divisor has overflowed or underflowed, or nearly.
  /// It holds wherever that does or a steep function spoils the formula, in fewer operations.
  std::optional<Id> may_fail;
  bool has_roots = false;  ///< Whether a divisor that is out of range may be a root of 0.
};

/// They follow the choices in `formula`, so a side that is not taken raises none.
Doubts find_doubts(Derivation& d, const Activity& activity, Id formula);

/// The functions that leave the range at everyday arguments.
inline constexpr std::string_view kSteepFunctions =
    "exp exp2 expm1 sinh cosh expit gamma factorial erfc";

/// Any of these may underflow somewhere, as k0 does at 740.
inline bool calls_special(const Active& entry) {
  return entry.op == Op::Call && entry.function().code == ir::Code::Special;
}

}  // namespace gridjit::passes
