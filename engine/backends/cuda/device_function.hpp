// Writes a function of one point as CUDA source, for a kernel of the host's.
#pragma once

#include <string>

#include "engine/step/step.hpp"

namespace gridjit::cuda {

/// `name` is an identifier. All else that it defines is in a namespace of its own.
std::string emit_device_function(const std::string& name, const step::Point& point);

}  // namespace gridjit::cuda
