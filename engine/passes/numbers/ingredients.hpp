// Finds which axes and arrays a value is made of, for the rules on what lies along what.
//
// An array without subscripts lies along the last axes, so it has the same indices as a coordinate
// would. The rules need to tell the two apart: on axes x and y, `sum(w)` adds the elements of w
// once, while `sum(y)` could add each y once or once for each x. Whether a use has two readings
// often depends on extents, so this only notes it, and engine/ranges/two_readings.cpp decides in
// each call.
#pragma once

#include "engine/passes/numbers/program_builder.hpp"

namespace gridjit::passes {

ir::Ingredients ingredients_of(const ProgramBuilder& out, std::span<const hir::Id> values);

void note_arrays_beside_vectors(ProgramBuilder& out, const hir::Node& beside);

}  // namespace gridjit::passes
