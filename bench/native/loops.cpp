// The C++ peers that are no formula of a point. Complex arrays are pairs of doubles.
#include <algorithm>
#include <cstdint>

namespace {

using Index = std::int64_t;
constexpr Index kSide = 4;

struct Bloch {
  const double *u, *xi, *ueq, *w, *gamma;
  double g1, g2_field;
  Index points;
};

Bloch bloch_of(const double* const* arrays, const double* constants, Index points) {
  return {arrays[0],
          arrays[1],
          arrays[2],
          arrays[3],
          arrays[4],
          constants[0],
          constants[1] * constants[2],
          points};
}

/// `at(a, b)` is the number of the element [a,b,k] of a complex array.
template <class At>
[[gnu::always_inline]] inline void bloch_element(const Bloch& in, Index n, Index m, const At& at,
                                                 double shift, double gamma,
                                                 double* __restrict out) {
  double re = 0;
  double im = 0;
  const auto add_product = [&](double sign, const double* a, const double* b) {
    re += sign * (a[0] * b[0] - a[1] * b[1]);
    im += sign * (a[0] * b[1] + a[1] * b[0]);
  };
#pragma GCC unroll 4
  for (Index j = 0; j < kSide; ++j) {
    add_product(1, in.u + 2 * at(n, j), in.xi + 2 * at(j, m));
    add_product(-1, in.xi + 2 * at(n, j), in.u + 2 * at(j, m));
  }
  add_product(1, in.ueq + 2 * at(n, n), in.xi + 2 * at(n, m));
  add_product(-1, in.ueq + 2 * at(m, m), in.xi + 2 * at(n, m));
  const double* u = in.u + 2 * at(n, m);
  double* result = out + 2 * at(n, m);
  result[0] = in.g1 * shift * u[1] - in.g2_field * im - gamma * u[0];
  result[1] = in.g2_field * re - in.g1 * shift * u[0] - gamma * u[1];
}

}  // namespace

extern "C" void stencil(const double* const* arrays, const double* /*constants*/, Index n,
                        double* __restrict out) {
  const double* __restrict u = arrays[0];
#pragma omp parallel for collapse(2)
  for (Index i = 1; i < n - 1; ++i) {
    for (Index j = 1; j < n - 1; ++j) {
#pragma omp simd
      for (Index at = (i * n + j) * n + 1; at < (i * n + j + 1) * n - 1; ++at) {
        out[at] = u[at - n * n] + u[at + n * n] + u[at - n] + u[at + n] + u[at - 1] + u[at + 1] -
                  6 * u[at];
      }
    }
  }
}

/// In blocks of k, so that the 16 elements share what is in the cache.
extern "C" void commutator_c(const double* const* arrays, const double* constants, Index points,
                             double* __restrict out) {
  constexpr Index kBlock = 512;
  const Bloch own = bloch_of(arrays, constants, points);
#pragma omp parallel for firstprivate(own)
  for (Index first = 0; first < own.points; first += kBlock) {
    for (Index e = 0; e < kSide * kSide; ++e) {
      const Index n = e / kSide, m = e % kSide, end = std::min(first + kBlock, own.points);
#pragma GCC ivdep
      for (Index k = first; k < end; ++k) {
        bloch_element(
            own, n, m, [&](Index a, Index b) { return (a * kSide + b) * own.points + k; },
            own.w[n * own.points + k] - own.w[m * own.points + k], own.gamma[e], out);
      }
    }
  }
}

extern "C" void commutator_f(const double* const* arrays, const double* constants, Index points,
                             double* __restrict out) {
  const Bloch own = bloch_of(arrays, constants, points);
#pragma omp parallel for firstprivate(own)
  for (Index k = 0; k < own.points; ++k) {
#pragma GCC unroll 4
    for (Index m = 0; m < kSide; ++m) {
#pragma GCC ivdep
      for (Index n = 0; n < kSide; ++n) {
        bloch_element(
            own, n, m, [&](Index a, Index b) { return (k * kSide + b) * kSide + a; },
            own.w[k * kSide + n] - own.w[k * kSide + m], own.gamma[m * kSide + n], out);
      }
    }
  }
}
