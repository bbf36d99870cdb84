// Proves for one call that the integers of a program stay where expand_numbers assumed they would.
#pragma once

#include "engine/ranges/ranges.hpp"

namespace gridjit::ranges {

bool proves_assumptions(const ir::Program& program, const Ranges& ranges);

}  // namespace gridjit::ranges
