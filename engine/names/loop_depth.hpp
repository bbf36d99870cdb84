// Finds how deep loops nest once functions are inlined, since each depth needs an index. A
// statement reaches its own depth plus that of the deepest function that it calls. So with `f(a) =
// { repeat 2 { a = a*a }; a }`, the program `s = x; repeat 3 { s = f(s) }` has depth 2.
#pragma once

#include "engine/names/names.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::names {

/// Appends an index for each depth to `names`, whose bindings and order are known.
void add_loop_indices(const frontend::Syntax& syntax, Names& names);

}  // namespace gridjit::names
