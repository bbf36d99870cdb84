// The two kinds of kernel.
#pragma once

#include <string>

#include "engine/cuda/expressions.hpp"
#include "engine/cuda/source_writer.hpp"
#include "engine/plan/placement.hpp"

namespace gridjit::cuda {

/// Each writes the statements of a kernel whose arguments are `a`, and returns what they need
/// declared besides the helpers of `spelling`.
std::string write_map(const ir::Step& step, const plan::Layout& layout,
                      const plan::Placement& placement, Expressions& spelling,
                      SourceWriter& writer);
std::string write_reduction(const ir::Step& step, const plan::Layout& layout,
                            const plan::Placement& placement, Expressions& spelling,
                            SourceWriter& w);

}  // namespace gridjit::cuda
