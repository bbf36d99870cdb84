// Emits calls of the function table's primitives.
#pragma once

#include "engine/backends/cpu/vector_builder.hpp"
#include "engine/ir/functions.hpp"

namespace gridjit::cpu {

/// A lane's result does not depend on the other lanes.
llvm::Value* emit_call(VectorBuilder& b, const ir::Function& function,
                       llvm::ArrayRef<llvm::Value*> arguments);

}  // namespace gridjit::cpu
