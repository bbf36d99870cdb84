// Turns text into a syntax tree.
#pragma once

#include <string_view>

#include "frontend/syntax.hpp"

namespace gridjit::frontend {

GRIDJIT_API Syntax parse(std::string_view text);

/// A hash of the tree's shape, which tells apart trees that were built over one text.
std::uint64_t fingerprint(const Syntax& syntax);

}  // namespace gridjit::frontend
