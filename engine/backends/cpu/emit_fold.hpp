// Emits the folding of terms into totals that stay in registers.
#pragma once

#include <span>

#include "engine/backends/cpu/vector_builder.hpp"

namespace gridjit::cpu {

/// What each output of a step that folds starts from, in every lane.
std::vector<llvm::Value*> emit_identities(VectorBuilder& b, const step::Step& step);

/// Takes a term into `totals`. Both have a value for each output of the step. A sum fuses a
/// term that is a product. If `is_earlier`, each position of a FirstLeast is known to
/// be below that of its total, which spares comparing them.
void emit_folds(VectorBuilder& b, const step::Step& step, std::span<llvm::Value*> totals,
                std::span<llvm::Value* const> terms, bool is_earlier = false);

/// `total + term`, in one rounding if `term` is a product and the CPU has FMA.
llvm::Value* emit_fused_sum(VectorBuilder& b, llvm::Value* total, llvm::Value* term);

/// Folds the lanes of each output's totals pairwise, into one scalar.
std::vector<llvm::Value*> emit_lanes_folded(VectorBuilder& b, const step::Step& step,
                                            std::vector<llvm::Value*> totals);

}  // namespace gridjit::cpu
