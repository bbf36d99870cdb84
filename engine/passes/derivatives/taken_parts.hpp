// Gathers a truth from the parts of a formula that a point takes.
#pragma once

#include <functional>
#include <optional>

#include "engine/passes/derivatives/activity.hpp"

namespace gridjit::passes {

/// Unset where the formula's form rules it out.
using Truth = std::optional<Id>;

Truth either(Derivation& d, Truth a, Truth b);

/// Whether `test` holds for some sliding part of `f`, as that was written. It follows choices, so
/// that it needs nothing of a side that is not taken: for c ? a : b, it is c ? test(a) : test(b).
Truth in_any_taken_part(Derivation& d, const Activity& activity, Id f,
                        const std::function<Truth(const Active&)>& test);

}  // namespace gridjit::passes
