// A topological sort of the statements by depth-first search, since a definition may stand below
// its use: `2*r; r = x + 1` runs as `r = x + 1; 2*r`. Meeting a statement that is still open on the
// search's path is a cycle.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/names/names.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::names {

/// Each statement after the definitions that it uses. Those of a loop or a block stay together.
/// Refuses cycles and recursion.
std::vector<std::size_t> order_statements(const frontend::Syntax& syntax,
                                          std::span<const Binding> bindings);

}  // namespace gridjit::names
