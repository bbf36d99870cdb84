// Gives the indices their bits in an index set, which has room for 62 with the axes.
//
// Each name has a slot of its own as long as they all fit, since random numbers depend on that
// numbering. Otherwise this is register allocation by linear scan. An index that occurs only inside
// its reductions is live from the first leaf of the reducing call to the call itself, and its slot
// is free after that. So `sum(u[i] for i) + sum(sum(a[j,k] for k) for j)` needs two slots: `j`
// takes that of `i`. An index that is free in a local, on a left side, or in a function's body may
// be needed anywhere, and keeps a slot to itself.
#pragma once

#include <span>

#include "engine/names/names.hpp"
#include "frontend/lexical_context.hpp"

namespace gridjit::names {

/// Renumbers the indices of `names` if there are too many, and refuses them if that does not help.
void fit_indices_into_slots(const frontend::Syntax& syntax,
                            std::span<const frontend::LexicalContext> contexts, Names& names);

}  // namespace gridjit::names
