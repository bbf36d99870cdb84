// Writes the CUDA source of a step, for its exact rank and loop order.
#pragma once

#include <string>

#include "engine/ir/step.hpp"
#include "engine/plan/layout.hpp"
#include "engine/plan/placement.hpp"

namespace gridjit::cuda {

struct KernelSource {
  std::string name;  ///< It holds a hash of the rest of the text.
  std::string text;
};

KernelSource emit_source(const ir::Step& step, const plan::Layout& layout,
                         const plan::Placement& placement);

}  // namespace gridjit::cuda
