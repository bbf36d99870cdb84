// Writes the CUDA source of a step, for its exact rank and loop order.
#pragma once

#include <string>

#include "engine/backends/cuda/expressions.hpp"
#include "engine/backends/cuda/placement.hpp"
#include "engine/backends/cuda/source_writer.hpp"
#include "engine/step/step.hpp"

namespace gridjit::cuda {

struct KernelSource {
  std::string name;  ///< It holds a hash of the rest of the text.
  std::string text;
};

KernelSource emit_source(const step::Step& step, const Layout& layout, const Placement& placement);

/// The two kinds of kernel. Each writes the statements of one whose arguments are `a`, and returns
/// what they need declared besides the helpers of `spelling`.
std::string write_map(const step::Step& step, const Layout& layout, const Placement& placement,
                      Expressions& spelling, SourceWriter& writer);
std::string write_reduction(const step::Step& step, const Layout& layout,
                            const Placement& placement, Expressions& spelling, SourceWriter& w);

}  // namespace gridjit::cuda
