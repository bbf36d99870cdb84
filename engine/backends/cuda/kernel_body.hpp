// The two kinds of kernel.
#pragma once

#include <string>

#include "engine/backends/cuda/expressions.hpp"
#include "engine/backends/cuda/placement.hpp"
#include "engine/backends/cuda/source_writer.hpp"

namespace gridjit::cuda {

/// Each writes the statements of a kernel whose arguments are `a`, and returns what they need
/// declared besides the helpers of `spelling`.
std::string write_map(const step::Step& step, const step::Layout& layout,
                      const Placement& placement, Expressions& spelling, SourceWriter& writer);
std::string write_reduction(const step::Step& step, const step::Layout& layout,
                            const Placement& placement, Expressions& spelling, SourceWriter& w);

}  // namespace gridjit::cuda
