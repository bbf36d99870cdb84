// Emits the operations that the maths library is made of, each of which IEEE 754 defines exactly.
#pragma once

#include "engine/backends/cpu/vector_builder.hpp"
#include "engine/maths/routine.hpp"

namespace gridjit::cpu {

/// For an operation before Lookup. A conversion is to blocks of `to`.
llvm::Value* emit_exact(VectorBuilder& b, maths::Op op, llvm::ArrayRef<llvm::Value*> in,
                        llvm::Type* to);

}  // namespace gridjit::cpu
