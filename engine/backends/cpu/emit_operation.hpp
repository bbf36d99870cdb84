// Emits the instructions of one node: arithmetic, native calls, and reads of array elements.
#pragma once

#include "engine/backends/cpu/vector_builder.hpp"

namespace gridjit::cpu {

/// `node` is a constant, or is no call and has operands, whose values are `in`.
llvm::Value* emit_operation(VectorBuilder& b, const ir::Node& node,
                            llvm::ArrayRef<llvm::Value*> in);

/// Calls a host's function for the lanes of `mask`, in place of the node's own guard. The other
/// lanes are 0.
llvm::Value* emit_native(VectorBuilder& b, const ir::Node& node, llvm::Value* mask,
                         llvm::ArrayRef<llvm::Value*> arguments);

/// A vector of `count` elements as they lie in memory.
llvm::Type* elements_of(VectorBuilder& b, DType dtype, unsigned count);
/// A value of the graph as such elements, of `bytes` each.
llvm::Value* emit_stored(VectorBuilder& b, llvm::Value* value, std::size_t bytes);

/// A block of elements as they lie in memory, from element `offset` of `data`.
llvm::Value* emit_block_load(VectorBuilder& b, DType dtype, llvm::Value* data, llvm::Value* offset);
/// How far ahead a loop that reads memory in order fetches it, where it must. Wide vectors pass
/// the shorter distance before memory answers.
inline std::int64_t bytes_ahead(const VectorBuilder& b) {
  return b.spec.target.vector_bytes >= 64 ? 4096 : 1024;
}
/// Fetches such a block into the second cache. It need not exist.
void emit_block_prefetch(VectorBuilder& b, DType dtype, llvm::Value* data, llvm::Value* offset);
/// Such a block, of copies of one element.
llvm::Value* emit_copies(VectorBuilder& b, DType dtype, llvm::Value* element);
/// The real or imaginary parts of such a block, in the graph's type.
llvm::Value* emit_part(VectorBuilder& b, DType dtype, llvm::Value* block, std::size_t part);

}  // namespace gridjit::cpu
