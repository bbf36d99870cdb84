// Emits the maths library's routines for a block of points.
#pragma once

#include <vector>

#include "engine/backends/cpu/vector_builder.hpp"

namespace gridjit::cpu {

/// All the results of the node's routine. A lane's do not depend on the other lanes.
std::vector<llvm::Value*> emit_call(VectorBuilder& b, const ir::Node& call,
                                    llvm::ArrayRef<llvm::Value*> arguments);

}  // namespace gridjit::cpu
