// Writes a program as text, for `gridjit show ir` and the tests of single passes.
#pragma once

#include <string>

#include "engine/ir/program.hpp"

namespace gridjit::ir {

/// Each assignment after a line for each node that it needs, as in `%2 = multiply %0, %1 : f64`.
std::string print(const Program& program);

}  // namespace gridjit::ir
