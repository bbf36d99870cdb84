// The rewrites of fast maths that expose loop-invariant work. `exp(-x*x - y*y)` becomes
// `exp(-x*x)*exp(-y*y)`, whose factors a back end hoists, so that a point costs one product.
#pragma once

#include <span>
#include <vector>

#include "engine/fuse/step_builder.hpp"

namespace gridjit::fuse {

/// Terms that add up to `sum`, each depending on as few of `indices` as it can. They are doubles,
/// and a scale of 0 or infinity is replaced by a merely extreme one.
std::vector<ir::NodeId> split_into_wide_terms(StepBuilder& step, ir::NodeId sum,
                                              ir::IndexSet indices);

/// Turns exp of a sum into a product of factors. Where one is too large or small for that to be
/// safe, a point takes the precise way.
void rewrite_for_speed(StepBuilder& step, std::span<ir::NodeId> stores);

}  // namespace gridjit::fuse
