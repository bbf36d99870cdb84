// Expands the filter of a reduction, once the types of its parts are known.
#pragma once

#include "engine/hir/builder.hpp"

namespace gridjit::passes {

/// `value in axis`.
hir::Id bin(hir::Builder& b, hir::Id value, hir::Id axis);

/// A Filter, with the Bins among the conditions that `and` joins.
hir::Id filter(hir::Builder& b, hir::Id condition);

/// Refuses a derivative by an axis of what has a value only at its points, as a histogram has.
void refuse_derivative_along_totals(const hir::Module& module, hir::Id f, hir::Id variable);

}  // namespace gridjit::passes
