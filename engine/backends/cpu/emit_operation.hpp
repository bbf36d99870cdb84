// Emits the instructions of one node.
#pragma once

#include "engine/backends/cpu/vector_builder.hpp"

namespace gridjit::cpu {

/// `node` is a constant or has operands, whose values are `in`.
llvm::Value* emit_operation(VectorBuilder& b, const ir::Node& node,
                            llvm::ArrayRef<llvm::Value*> in);

/// Calls a host's function for the lanes of `mask`, in place of the node's own guard. The other
/// lanes are 0.
llvm::Value* emit_native(VectorBuilder& b, const ir::Node& node, llvm::Value* mask,
                         llvm::ArrayRef<llvm::Value*> arguments);

}  // namespace gridjit::cpu
