// Refuses a left index that is more likely a count whose input was forgotten.
//
// Any unknown name on the left is an index, so `v[N] = v[N-1]` would shift all of v where its
// writer meant to set one end. Such a name is spelled as counts are, and no other array gives it a
// range.
#pragma once

#include "engine/ir/program.hpp"

namespace gridjit::lower {

/// For an assignment that has its uses, and is not yet in the program.
void refuse_forgotten_counts(const ir::Program& program, const ir::Assignment& assignment,
                             const frontend::Source& text);

}  // namespace gridjit::lower
