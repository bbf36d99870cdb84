// Emits the body of a routine of the maths library, for a block of points.
#pragma once

#include <vector>

#include "engine/backends/cpu/vector_builder.hpp"
#include "engine/maths/routine.hpp"

namespace gridjit::cpu {

using Vectors = std::vector<llvm::Value*>;

llvm::Type* scalar_for(VectorBuilder& b, maths::Type type);

/// Whether the active lanes make a difference to how long it takes.
bool has_masked_code(const maths::Block& block);

/// Returns its results. `active` is a vector of bits, or null for all lanes.
Vectors emit_routine(VectorBuilder& b, const maths::Routine& routine, const Vectors& arguments,
                     llvm::Value* active);

}  // namespace gridjit::cpu
