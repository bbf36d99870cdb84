// Checks the types of a program's nodes, and that its stores suit their arrays.
#pragma once

#include "engine/ir/program.hpp"

namespace gridjit::ir {

/// Throws std::logic_error for the first node that breaks a rule.
void verify(const Program& program);

}  // namespace gridjit::ir
