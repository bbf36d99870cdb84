// Lowers interp, with NumPy's arithmetic.
#pragma once

#include "engine/lower/arrays.hpp"

namespace gridjit::lower {

/// `arguments` are x, xs and ys. `index` is free to run along the table.
Value lower_interpolation(Draft& draft, Arrays& arrays, std::span<const Value> arguments,
                          std::size_t index, frontend::Span span);

}  // namespace gridjit::lower
