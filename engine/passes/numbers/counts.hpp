// Makes an Int of a loop's count or a bound of `range`. Each call checks that a uniform one is
// whole. A real that differs from point to point, or is a count in a function, fails only where it
// is needed: `repeat x` has the count `checked(is_whole ? int(x) : 0, not is_whole)`.
#pragma once

#include "engine/passes/numbers/program_builder.hpp"

namespace gridjit::passes {

ir::NodeId expand_count(ProgramBuilder& out, const hir::Node& count);

}  // namespace gridjit::passes
