// Proves for one call that the integers of a program stay where the lowering assumed they would.
#pragma once

#include "engine/plan/ranges.hpp"

namespace gridjit::plan {

bool proves_assumptions(const ir::Program& program, const Ranges& ranges);

}  // namespace gridjit::plan
