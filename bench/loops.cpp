#include "loops.hpp"

#include <immintrin.h>

#include <cmath>

namespace bench::loops {
namespace {

using Index = std::int64_t;

template <class Formula>
void cube(const double* __restrict x, Index n, double* __restrict out, const Formula& formula) {
#pragma omp parallel for collapse(2)
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      const double xi = x[i];
      const double xj = x[j];
#pragma omp simd
      for (Index k = 0; k < n; ++k) out[(i * n + j) * n + k] = formula(xi, xj, x[k]);
    }
  }
}

/// Unfolds into `kLoops` nested loops that carry the partial sum.
template <std::size_t kLoops>
void nested_gauss(const double* __restrict x, Index n, double* __restrict out, double sum,
                  Index row) {
  if constexpr (kLoops == 1) {
#pragma omp simd
    for (Index i = 0; i < n; ++i) out[row * n + i] = std::exp(-(sum + x[i] * x[i]));
  } else {
    for (Index i = 0; i < n; ++i)
      nested_gauss<kLoops - 1>(x, n, out, sum + x[i] * x[i], row * n + i);
  }
}

template <std::size_t kRank = 3>
void parallel_gauss(std::size_t rank, const double* x, Index n, double* out) {
  if constexpr (kRank < 8) {
    if (rank > kRank) return parallel_gauss<kRank + 1>(rank, x, n, out);
  }
#pragma omp parallel for collapse(2)
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j)
      nested_gauss<kRank - 2>(x, n, out, x[i] * x[i] + x[j] * x[j], i * n + j);
  }
}

}  // namespace

void gauss(const double* x, Index n, double* out) {
  cube(x, n, out, [](double a, double b, double c) { return std::exp(-(a * a + b * b + c * c)); });
}

void vortex(const double* x, Index n, double* out) {
  cube(x, n, out,
       [](double a, double b, double c) { return std::sin(a) * std::cos(b) * std::cos(c); });
}

void ripple(const double* x, Index n, double* out) {
  cube(x, n, out, [](double a, double b, double c) {
    const double r = std::sqrt(a * a + b * b + c * c);
    return std::sin(8 * r) / (1 + r);
  });
}

void interior(const double* __restrict x, Index n, double* __restrict out) {
#pragma omp parallel for collapse(2)
  for (Index i = 1; i < n - 1; ++i) {
    for (Index j = 2; j < n - 1; ++j) {
      const double outer = x[i] * x[i] + x[j] * x[j];
#pragma omp simd
      for (Index k = 1; k < n - 1; ++k) out[(i * n + j) * n + k] = std::exp(-(outer + x[k] * x[k]));
    }
  }
}

void gauss_of_rank(std::size_t rank, const double* x, Index n, double* out) {
  if (rank > 2) {
    parallel_gauss(rank, x, n, out);
    return;
  }
#pragma omp parallel for
  for (Index i = 0; i < n; ++i) nested_gauss<1>(x, n, out, x[i] * x[i], i);
}

void planar_coordinates(const double* __restrict x, Index n, float* __restrict out) {
#pragma omp parallel for collapse(2)
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      float* row = out + (i * n + j) * n;
#pragma omp simd
      for (Index k = 0; k < n; ++k) {
        row[k] = static_cast<float>(x[i]);
        row[n * n * n + k] = static_cast<float>(x[j]);
        row[2 * n * n * n + k] = static_cast<float>(x[k]);
      }
    }
  }
}

void interleaved_coordinates(const double* __restrict x, Index n, float* __restrict out) {
#pragma omp parallel for collapse(2)
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      float* row = out + 3 * (i * n + j) * n;
#pragma omp simd
      for (Index k = 0; k < n; ++k) {
        row[3 * k] = static_cast<float>(x[i]);
        row[3 * k + 1] = static_cast<float>(x[j]);
        row[3 * k + 2] = static_cast<float>(x[k]);
      }
    }
  }
}

void fill(void* aligned, std::size_t bytes) {
#pragma omp parallel
  {
#pragma omp for nowait
    for (std::size_t line = 0; line < bytes / 64; ++line) {
      double* at = static_cast<double*>(aligned) + 8 * line;
#if defined(__AVX512F__)
      _mm512_stream_pd(at, _mm512_set1_pd(1));
#elif defined(__AVX__)
      for (int i = 0; i < 8; i += 4) _mm256_stream_pd(at + i, _mm256_set1_pd(1));
#else
      for (int i = 0; i < 8; i += 2) _mm_stream_pd(at + i, _mm_set1_pd(1));
#endif
    }
    _mm_sfence();
  }
}

}  // namespace bench::loops
