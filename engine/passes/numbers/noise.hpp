// Expands rand and randn to a counter-based generator: a hash of the seed, the draw, the point's
// indices, the iterations of the loops round it, and its component.
#pragma once

#include "engine/passes/numbers/program_builder.hpp"

namespace gridjit::passes {

Scalar expand_draw(ProgramBuilder& out, const hir::Node& draw);

}  // namespace gridjit::passes
