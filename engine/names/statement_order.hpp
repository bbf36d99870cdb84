// Orders statements by what they use, since a definition may stand below its use.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/names/names.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::names {

/// Each statement after the definitions that it uses. Those of a loop stay together. Refuses
/// cycles and recursion.
std::vector<std::size_t> order_statements(const frontend::Syntax& syntax,
                                          std::span<const Binding> bindings);

}  // namespace gridjit::names
