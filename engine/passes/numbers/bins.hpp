// Finds the cell of an axis that holds a value, for `value in axis`.
//
// On an even axis, a product guesses the cell. Near an edge, a comparison with that corrects the
// guess. So a value that lies on an edge, as numpy.linspace rounds it, is in the cell that the edge
// starts. On cells(0, 1, 10), 0.3 is guessed to be in cell 3, but edge 3 is 0.30000000000000004, so
// it is in cell 2. Any other axis has a table of its edges, which is searched. An axis that falls
// is mirrored. It is all in double precision.
#pragma once

#include "engine/passes/numbers/program_builder.hpp"

namespace gridjit::passes {

/// Whether the axis has such a cell. It notes the cell's position in `out.keys`.
Scalar expand_bin(ProgramBuilder& out, hir::Id id);

}  // namespace gridjit::passes
