// Finds which axes and arrays a value is made of, for the rules on what lies along what.
//
// An array without subscripts lies along the last axes, so in the graph it has the same indices as
// a coordinate would. The rules need to tell the two apart: on axes x and y, `sum(w)` adds the
// elements of w once, while `sum(y)` could add each y once or once for each x. Whether a use has
// two readings often depends on extents, so this only notes it, and engine/ranges/two_readings.cpp
// decides in each call.
#pragma once

#include <span>

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

ir::Ingredients ingredients_of(const Draft& draft, const Value& value);

/// The `named_axes` of an operator's value, or of a `builtin`'s that has `reduced` some indices.
ir::IndexSet axes_named_by(const ir::Function* builtin, std::span<const Value> operands,
                           ir::IndexSet reduced);

/// For the operands of an elementwise operation, of which one is a vector.
void note_arrays_beside_vector(Draft& draft, std::span<const Value> operands);

}  // namespace gridjit::lower
