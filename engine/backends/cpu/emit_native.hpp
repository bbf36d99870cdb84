// Calls a host's function from generated code.
#pragma once

#include "engine/backends/cpu/vector_builder.hpp"

namespace gridjit::cpu {

/// For the lanes of `mask`, in place of the node's own guard. The others are 0.
llvm::Value* emit_native(VectorBuilder& b, const ir::Node& node, llvm::Value* mask,
                         llvm::ArrayRef<llvm::Value*> arguments);

}  // namespace gridjit::cpu
