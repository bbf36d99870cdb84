// Lowers reductions over indices and axes.
#pragma once

#include <span>
#include <vector>

#include "engine/lower/arrays.hpp"

namespace gridjit::lower {

/// With no `indices`, it reduces over every axis and every dimension of `term`.
Value lower_reduction(Draft& draft, Arrays& arrays, const ir::Function& function, const Value& term,
                      std::vector<ir::Reduction::Index> indices, frontend::Span span);

}  // namespace gridjit::lower
