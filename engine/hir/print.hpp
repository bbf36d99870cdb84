// Writes a module as text, for `gridjit show ir` and the tests of single passes.
#pragma once

#include <string>

#include "engine/hir/module.hpp"

namespace gridjit::hir {

/// A line for each node that a statement needs, as in `%2 = x * %1 : real {x}`. What depends on the
/// indices that a loop or a reduction binds stands inside it.
std::string print(const Module& module);

}  // namespace gridjit::hir
