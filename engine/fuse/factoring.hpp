// Fast maths: a sum of a product of factors on separate indices is the product of their sums. By
// this distributive law, `sum(sin(x)*exp(-x - y))` on n by n points becomes two sums of n terms,
// `sum(sin(x)*exp(-x))*sum(exp(-y))`.
#pragma once

#include <optional>
#include <span>

#include "engine/fuse/step_builder.hpp"

namespace gridjit::fuse {

/// Adds the tasks that sum `terms` over the last `count` variables of `step`, and returns the one
/// that has the totals. It adds none unless they are real sums that all factor.
std::optional<std::size_t> factor_reduction(Passes& passes, StepBuilder& step,
                                            std::span<const ir::NodeId> terms,
                                            std::span<const ir::FoldOf> folds, std::size_t count);

}  // namespace gridjit::fuse
