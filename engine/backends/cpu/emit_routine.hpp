// Emits the body of a routine of the maths library, for a block of points.
#pragma once

#include <vector>

#include "engine/backends/cpu/vector_builder.hpp"
#include "engine/maths/routine.hpp"

namespace gridjit::cpu {

using Vectors = std::vector<llvm::Value*>;

llvm::Type* scalar_for(VectorBuilder& b, maths::Type type);

/// Before AVX-512, a mask is all ones or zeros in an integer as wide as the routine's reals, as the
/// instructions have it. LLVM would pack a vector of bits that passes from one basic block to
/// another. One point only branches on its masks, so it keeps bits.
llvm::Type* mask_type(VectorBuilder& b, const maths::Routine& routine, unsigned lanes);

/// Whether the active lanes make a difference to how long it takes.
bool has_masked_code(const maths::Block& block);

/// Returns its results. `active` is a mask of any width, or null for all lanes.
Vectors emit_routine(VectorBuilder& b, const maths::Routine& routine, const Vectors& arguments,
                     llvm::Value* active);

}  // namespace gridjit::cpu
