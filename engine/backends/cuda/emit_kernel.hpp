// Writes the CUDA kernel of a step, for its exact rank and loop order.
#pragma once

#include "engine/backends/cuda/emit_source.hpp"

namespace gridjit::cuda {

/// Whether a launch has the arguments of one box, or a `BoxList`.
enum class Boxes : std::uint8_t { One, List };

KernelSource emit_kernel(const step::Step& step, const Layout& layout, const Placement& placement,
                         Boxes boxes = Boxes::One);

}  // namespace gridjit::cuda
