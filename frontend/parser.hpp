// Turns text into a syntax tree.
#pragma once

#include <string_view>

#include "frontend/syntax.hpp"

namespace gridjit::frontend {

Syntax parse(std::string_view text);

}  // namespace gridjit::frontend
