// The complex functions, as formulas in their real and imaginary parts.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "engine/ir/graph.hpp"

namespace gridjit::lower {

/// The first argument is z = x + iy, and the second w = u + iv.
struct ComplexForm {
  std::string_view name;  ///< A function's first name, or "/".
  std::string_view definition;
};

std::span<const ComplexForm> complex_forms();
/// Empty if there is none.
std::string_view complex_form_of(std::string_view name);

/// A threshold that the forms name, for reals of `type`.
std::optional<double> find_threshold(std::string_view name, ir::Type type);

}  // namespace gridjit::lower
