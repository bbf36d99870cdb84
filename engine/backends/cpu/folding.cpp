#include "engine/backends/cpu/folding.hpp"

#include <cmath>

#include "runtime/cpu_target.hpp"

namespace gridjit::cpu {
namespace {

constexpr std::int64_t kTermBytes = 8;

template <class Folding>
[[gnu::always_inline]] inline void combine_rows(Terms into, Terms from, std::int64_t width) {
  auto* __restrict a = reinterpret_cast<Folding::Value*>(into.first);
  const auto* __restrict b = reinterpret_cast<const Folding::Value*>(from.first);
  if constexpr (Folding::kIsPair) {
    auto* __restrict a2 = reinterpret_cast<Folding::Second*>(into.second);
    const auto* __restrict b2 = reinterpret_cast<const Folding::Second*>(from.second);
    for (std::int64_t i = 0; i < width; ++i) Folding::combine(a[i], a2[i], b[i], b2[i]);
  } else {
    typename Folding::Second unused{};
    for (std::int64_t i = 0; i < width; ++i) Folding::combine(a[i], unused, b[i], {});
  }
}

GRIDJIT_MULTIVERSION void fold_all_rows(step::Fold fold, Terms rows, std::int64_t count,
                                        std::int64_t width, std::int64_t repeats,
                                        std::int64_t stride) {
  ir::visit_fold(fold.op, fold.type, [&]<class Folding>(Folding) __attribute__((always_inline)) {
    for (; repeats-- > 0; rows = rows + stride) {
      std::int64_t left = count;
      for (; count > ir::kShortSum && left > 4; left -= left / 2) {
        combine_rows<Folding>(rows, rows + (left - left / 2) * width * kTermBytes,
                              left / 2 * width);
      }
      for (std::int64_t row = 1; row < left; ++row)
        combine_rows<Folding>(rows, rows + row * width * kTermBytes, width);
    }
  });
}

GRIDJIT_MULTIVERSION void add_exactly(double* __restrict totals, const double* __restrict terms,
                                      std::int64_t width, double* __restrict errors) {
  for (std::int64_t i = 0; i < width; ++i) ir::add_exactly(totals[i], errors[i], terms[i]);
}

}  // namespace

void fold_rows(step::Fold fold, Terms rows, std::int64_t count, std::int64_t width,
               std::int64_t repeats, std::int64_t stride) {
  fold_all_rows(fold, rows, count, width, repeats, stride);
}

void add_terms(step::Fold fold, Terms totals, Terms terms, std::int64_t width, double* errors) {
  if (fold.op == ir::Fold::Sum && ir::is_real(fold.type)) {
    add_exactly(reinterpret_cast<double*>(totals.first),
                reinterpret_cast<const double*>(terms.first), width, errors);
    return;
  }
  ir::visit_fold(fold.op, fold.type,
                 [&]<class Folding>(Folding) { combine_rows<Folding>(totals, terms, width); });
}

void add_errors(double* totals, const double* errors, std::int64_t width) {
  for (std::int64_t i = 0; i < width; ++i) {
    // An infinite sum has NaN for its error.
    if (errors[i] != 0 && std::isfinite(errors[i])) totals[i] += errors[i];
  }
}

}  // namespace gridjit::cpu
