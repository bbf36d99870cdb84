// Chooses the type of an array that the program stores, from what its statements put into it.
//
// The types form a chain: bool, then int64 or uint64, then real. The first statement decides, and a
// later one that needs more has the lowering start again. Literals and scalars alone are real, but
// they count as integers until that is clear, so that `v[i] = 0; v[i] += k[i]` stays exact.
#pragma once

#include "engine/lower/arrays.hpp"

namespace gridjit::lower {

/// For a statement that stores `value` in `target`, as that is before. If the caller has chosen
/// the type, it refuses a value that would be lost in it.
void choose_dtype(Draft& draft, ir::Source target, const Written& value);

/// Once all statements are in, it makes real the results that got no true integer.
void settle_dtypes(Draft& draft);

}  // namespace gridjit::lower
