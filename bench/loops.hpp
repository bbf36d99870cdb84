// The rows as an expert would write them in C++. They are built with -Ofast and OpenMP.
#pragma once

#include <cstddef>
#include <cstdint>

namespace bench::loops {

/// `x` holds the `n` coordinates that every axis has.
void gauss(const double* x, std::int64_t n, double* out);
void vortex(const double* x, std::int64_t n, double* out);
void ripple(const double* x, std::int64_t n, double* out);
void interior(const double* x, std::int64_t n, double* out);
/// For ranks 2 to 8.
void gauss_of_rank(std::size_t rank, const double* x, std::int64_t n, double* out);
void planar_coordinates(const double* x, std::int64_t n, float* out);
void interleaved_coordinates(const double* x, std::int64_t n, float* out);

/// Writes whole cache lines with streaming stores: the ceiling for any row that only writes.
void fill(void* aligned, std::size_t bytes);

}  // namespace bench::loops
