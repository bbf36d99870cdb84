// Combines the terms of a reduction that lie in memory, with vector instructions.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/step/step.hpp"

namespace gridjit::cpu {

/// Arrays of the first and the second value of terms. Where a term has one, they are the same.
struct Terms {
  std::byte* first;
  std::byte* second;

  [[nodiscard]] Terms operator+(std::int64_t bytes) const {
    return {first + bytes, second + bytes};
  }
};

/// Takes `count` rows of `width` terms into the first of them: pairwise, or if they are few, in
/// order. It does so `repeats` times, `stride` bytes apart.
void fold_rows(step::Fold fold, Terms rows, std::int64_t count, std::int64_t width,
               std::int64_t repeats = 1, std::int64_t stride = 0);

/// Takes `terms` into `totals`. A sum adds what its rounding loses to `errors`.
void add_terms(step::Fold fold, Terms totals, Terms terms, std::int64_t width, double* errors);

/// Ends the sums. Other folds have no errors, and stay as they are.
void add_errors(double* totals, const double* errors, std::int64_t width);

}  // namespace gridjit::cpu
