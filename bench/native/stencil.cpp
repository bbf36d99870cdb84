// The C++ peer of the stencil.
#include <cstdint>

using Index = std::int64_t;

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
