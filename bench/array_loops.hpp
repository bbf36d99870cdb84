// The rows with arrays or reductions as an expert would write them in C++, built as loops.hpp is.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bench::loops {

void stencil(const double* u, std::int64_t n, double* out);

/// Complex arrays are pairs of doubles. There are four bands.
struct Bloch {
  const double *u, *xi, *ueq, *w, *gamma;
  double g1, g2_field;
  std::int64_t points;
};

void commutator_c(const Bloch& in, double* out);
void commutator_f(const Bloch& in, double* out);
double integral(const double* x, std::int64_t n);
double sum_of_squares(const double* x, std::int64_t n);
void three_arrays(const double* a, const double* b, const double* c, std::int64_t n, double* out);

/// With streaming stores: the ceiling for a row that reads and writes.
void copy(const void* from, void* to, std::size_t bytes);

}  // namespace bench::loops
