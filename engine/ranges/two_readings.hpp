// Refuses the uses of arrays without subscripts that the extents of a call give a second reading.
// engine/passes/numbers/ingredients.hpp has noted the places.
#pragma once

#include "engine/ranges/ranges.hpp"

namespace gridjit::ranges {

/// It runs before the assignment's ranges are found, whose own complaints would be less to the
/// point.
void check_bare_arrays(const ir::Program& program, const ir::Assignment& assignment,
                       const Givens& givens, const Ranges& ranges);

}  // namespace gridjit::ranges
