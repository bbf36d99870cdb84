// Turns the Checked nodes that a statement needs into its fault.
//
// A node's fault is the worst of its operands', but for a choice only of the side that it takes. So
// in `b != 0 ? a // b : 0` the check of the divisor reports nothing where b is 0, and a check whose
// value goes unused costs nothing. Reductions and loops gather the faults of their terms and turns,
// as they do for subscripts.
#pragma once

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

/// The assignments have their stores.
void insert_checks(Draft& draft);

/// Makes quantities of the scalars that a call needs to prove the program's assumptions.
void prepare_proof(Draft& draft);

}  // namespace gridjit::lower
