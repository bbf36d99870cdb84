// Emits the instructions of one node.
#pragma once

#include "engine/backends/cpu/vector_builder.hpp"

namespace gridjit::cpu {

/// `node` is a constant or has operands, whose values are `in`.
llvm::Value* emit_node(VectorBuilder& b, const ir::Node& node, llvm::ArrayRef<llvm::Value*> in);

}  // namespace gridjit::cpu
