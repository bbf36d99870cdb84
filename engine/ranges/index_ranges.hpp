// Infers the ranges of one statement's variables from the arrays that they subscript.
#pragma once

#include <utility>

#include "engine/ranges/ranges.hpp"

namespace gridjit::ranges {

using ir::Wide;

/// The least and the greatest value of a subscript, leaving out the variable `without`.
std::pair<Wide, Wide> reach_of(const ir::Affine& affine, const Ranges& ranges,
                               std::optional<std::size_t> without = {});

/// Sets the variables' ranges, and returns the full extent of each, from the statement's first.
/// A buffer whose dimensions are still unknown has no say.
std::vector<std::int64_t> infer_ranges(const ir::Program& program, const ir::Assignment& assignment,
                                       const Givens& givens, Ranges& ranges);

}  // namespace gridjit::ranges
