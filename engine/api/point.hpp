// Lowers a formula for one point, by way of a call whose inputs are arrays of rank 0.
#pragma once

#include <gridjit/function.hpp>

#include "engine/api/formula.hpp"
#include "engine/step/step.hpp"

namespace gridjit::api {

/// Its parameters and results have `dtype`.
step::Point lower_point(const Formula& formula, const std::vector<std::string>& parameters,
                        const FunctionOptions& options, DType dtype,
                        const backends::Backend& backend);

}  // namespace gridjit::api
