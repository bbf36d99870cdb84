// Writes the CUDA source of a step, for its exact rank and loop order.
#pragma once

#include <string>

#include "engine/backends/cuda/placement.hpp"
#include "engine/step/layout.hpp"
#include "engine/step/step.hpp"

namespace gridjit::cuda {

struct KernelSource {
  std::string name;  ///< It holds a hash of the rest of the text.
  std::string text;
};

KernelSource emit_source(const step::Step& step, const step::Layout& layout,
                         const Placement& placement);

}  // namespace gridjit::cuda
