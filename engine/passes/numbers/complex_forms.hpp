// The complex functions, as formulas in their real and imaginary parts.
#pragma once

#include <string_view>

#include "engine/ir/graph.hpp"

namespace gridjit::passes {

/// The form for a function's first name, or for "/"; empty if there is none.
/// Its first argument is z = x + iy, and its second w = u + iv.
std::string_view complex_form_of(std::string_view name);

/// For a function that is not analytic: how it changes as z does by w. Otherwise it is empty.
std::string_view tangent_form_of(std::string_view name);

/// A threshold that the forms name, for reals of `type`.
double threshold(std::string_view name, ir::Type type);

}  // namespace gridjit::passes
