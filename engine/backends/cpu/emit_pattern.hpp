// Emits loads of elements that lie at constant offsets. The greens of four RGB pixels, at bytes 1,
// 4, 7 and 10, are one wide load and a shuffle. Elements that lie far apart are loaded one by one.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "engine/backends/cpu/vector_builder.hpp"

namespace gridjit::cpu {

/// Elements at constant offsets from an address.
struct Pattern {
  DType dtype;  ///< Real.
  llvm::Value* base;
  std::vector<std::int64_t> offsets;  ///< By lane.
  /// Of the first and the last element that may be read.
  std::pair<std::int64_t, std::int64_t> limits;
  /// How far before each element its neighbours begin, as a pixel does before its green. Patterns
  /// that load from there share their loads.
  std::int64_t lead;
};

/// A block in the graph's type. `width` is the lanes of one of the CPU's vectors.
llvm::Value* emit_pattern(VectorBuilder& b, unsigned width, const Pattern& pattern);

}  // namespace gridjit::cpu
