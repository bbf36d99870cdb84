// The rewrites of fast maths that expose loop-invariant work. `exp(-x*x - y*y)` becomes
// `exp(-x*x)*exp(-y*y)`, whose factors a back end hoists, so that a point costs one product.
#pragma once

#include <optional>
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

// Fast maths: a sum of a product of factors on separate indices is the product of their sums. By
// this distributive law, `sum(sin(x)*exp(-x - y))` on n by n points becomes two sums of n terms,
// `sum(sin(x)*exp(-x))*sum(exp(-y))`.

/// Adds the tasks that sum `terms` over the last `count` variables of `step`, and returns the one
/// that has the totals. It adds none unless they are real sums that all factor.
std::optional<std::size_t> factor_reduction(Plan& plan, StepBuilder& step,
                                            std::span<const ir::NodeId> terms,
                                            std::span<const ir::FoldOf> folds, std::size_t count);

}  // namespace gridjit::fuse
