// Lowers interp, with NumPy's arithmetic.
#pragma once

#include "engine/passes/numbers/arrays.hpp"

namespace gridjit::passes {

/// `arguments` are x, xs and ys. `index` is free to run along the table.
Value lower_interpolation(Draft& draft, Arrays& arrays, std::span<const Value> arguments,
                          std::size_t index, frontend::Span span);

}  // namespace gridjit::passes
