// The values of Parameter nodes in one call.
#pragma once

#include "engine/run/job.hpp"

namespace gridjit::run {

/// For those of inputs and axes, which are known before any range is. An input that is null is 1.
ir::Bits given_value(const ir::Parameter& parameter, const Axes& axes,
                     const std::vector<const Input*>& inputs);

/// For those of variables.
ir::Bits range_value(const ir::Parameter& parameter, const ranges::Range& range);

/// By slot.
std::vector<ir::Bits> parameter_values(const Job& job);

}  // namespace gridjit::run
