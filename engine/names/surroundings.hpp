// What encloses each expression, as far as that decides what a name means.
#pragma once

#include <optional>
#include <vector>

#include "frontend/syntax.hpp"

namespace gridjit::names {

struct Surroundings {
  /// Of a name: the innermost `for` of that name, in a reduction whose term it is part of.
  std::optional<frontend::ExprId> reducer;
  bool is_in_subscript = false;
};

/// By expression.
std::vector<Surroundings> find_surroundings(const frontend::Syntax& syntax);

}  // namespace gridjit::names
