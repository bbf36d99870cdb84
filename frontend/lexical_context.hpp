// What encloses each expression, as far as that decides what a name means.
#pragma once

#include <optional>
#include <vector>

#include "frontend/syntax.hpp"

namespace gridjit::frontend {

struct LexicalContext {
  /// Of a name: the innermost `for` of that name, in a reduction whose term it is part of.
  std::optional<ExprId> reducer;
  bool is_in_subscript = false;
};

/// By expression.
GRIDJIT_API std::vector<LexicalContext> find_lexical_contexts(const Syntax& syntax);

}  // namespace gridjit::frontend
