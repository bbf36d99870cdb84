// The C++ peers of loops, tables and derivatives. Each fills n by n points, with `axis` along both.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

/// g++ cannot vectorise a loop that each point leaves in its own turn, so blocks of points go
/// together.
extern "C" void mandelbrot(const double* axis, std::size_t n, double* __restrict out,
                           std::size_t turns) {
  constexpr std::size_t kBlock = 32;
#pragma omp parallel for collapse(2) schedule(dynamic, 64)
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t first = 0; first < n; first += kBlock) {
      std::array<double, kBlock> re{}, im{}, count{}, y{};
      const std::size_t size = std::min(kBlock, n - first);
      for (std::size_t j = 0; j < kBlock; ++j) y[j] = axis[first + std::min(j, size - 1)];
      const double x = axis[i];
      for (std::size_t turn = 0, inside = 1; turn < turns && inside != 0; ++turn) {
        inside = 0;
#pragma omp simd reduction(| : inside)
        for (std::size_t j = 0; j < kBlock; ++j) {
          const double a = re[j], b = im[j];
          const bool goes_on = a * a + b * b < 4;
          re[j] = goes_on ? a * a - b * b + x : a;
          im[j] = goes_on ? 2 * a * b + y[j] : b;
          count[j] += goes_on ? 1 : 0;
          inside |= goes_on ? 1 : 0;
        }
      }
      std::copy_n(count.begin(), size, out + i * n + first);
    }
  }
}

extern "C" void table(const double* axis, std::size_t n, double* __restrict out, const double* xs,
                      const double* ys, std::size_t knots) {
#pragma omp parallel for
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < n; ++j) {
      const double at = std::clamp(axis[i] * axis[j], xs[0], xs[knots - 1]);
      std::size_t k = 0;
      for (std::size_t left = knots - 1; left > 1; left -= left / 2)
        k += xs[k + left / 2] <= at ? left / 2 : 0;
      out[i * n + j] = ys[k] + (ys[k + 1] - ys[k]) / (xs[k + 1] - xs[k]) * (at - xs[k]);
    }
  }
}

/// Differentiated and simplified on paper. Apart, sine and cosine go to libmvec, and not to sincos.
extern "C" void laplacian(const double* axis, std::size_t n, double* __restrict out) {
#pragma omp parallel for
  for (std::size_t i = 0; i < n; ++i) {
    const double x = axis[i];
    double* row = out + i * n;
#pragma omp simd
    for (std::size_t j = 0; j < n; ++j) row[j] = 8 * x * axis[j] * std::cos(x * axis[j]);
#pragma omp simd
    for (std::size_t j = 0; j < n; ++j) {
      const double r2 = x * x + axis[j] * axis[j];
      row[j] = std::exp(-r2) * ((3 * r2 - 4) * std::sin(x * axis[j]) - row[j]);
    }
  }
}
