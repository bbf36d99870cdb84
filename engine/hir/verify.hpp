// Checks what each pass may assume of a module, and must leave true.
#pragma once

#include <cstdint>

#include "engine/hir/module.hpp"

namespace gridjit::hir {

/// Each level has the rules of those before it.
enum class Level : std::uint8_t {
  Built,           ///< Operands come first, and are of the kinds that their user takes.
  Typed,           ///< Types are those that the rules give, and hold all of a loop's values.
  Scalar,          ///< No Builtin and no Subscript is left, and only a few nodes take a vector.
  Differentiated,  ///< No Diff is left.
};

/// Throws std::logic_error for the first node that breaks a rule.
void verify(const Module& module, Level level);

}  // namespace gridjit::hir
