#include "array_workloads.hpp"

#include <cmath>
#include <complex>

#include "workloads.hpp"

namespace bench {
namespace {

using gridjit::Array;
using gridjit::DType;
using gridjit::Order;

std::int64_t scaled(std::int64_t at_384, std::int64_t size) {
  return std::max<std::int64_t>(at_384 * size / 384 * size / 384 * size / 384, 20);
}

Array filled(const gridjit::Shape& shape, std::int64_t seed, DType dtype = DType::Float64,
             Order order = Order::C) {
  Array array = Array::empty(shape, dtype, order);
  auto* data = static_cast<double*>(array.data());
  for (std::int64_t i = 0; i < array.size() * (is_complex(dtype) ? 2 : 1); ++i)
    data[i] = static_cast<double>((i * 7 + seed) % 1021) / 1024;
  return array;
}

gridjit::Axes cube(std::int64_t n) { return gauss(n).axes(); }

}  // namespace

std::size_t ArrayWorkload::bytes() const {
  std::size_t total = sizeof(double) * static_cast<std::size_t>(doubles());
  for (const gridjit::Input& input : inputs) {
    if (input.array() != nullptr)
      total += static_cast<std::size_t>(input.array()->size()) * dtype_size(input.dtype());
  }
  return total;
}

bool ArrayWorkload::is_right(const Array& result) const {
  const Array host = result.to_host();
  return agrees(
      doubles(), 1e-10,
      [&](std::int64_t at) { return static_cast<const double*>(host.data())[at]; }, expected);
}

ArrayWorkload stencil(std::int64_t size) {
  const std::int64_t n = size;
  const Array array = filled({n, n, n}, 1);
  return {"stencil",
          "v[i,j,k] = u[i-1,j,k] + u[i+1,j,k] + u[i,j-1,k] + u[i,j+1,k] + u[i,j,k-1] + u[i,j,k+1] "
          "- 6*u[i,j,k]",
          {},
          {{"u", array}},
          Array::empty({n, n, n}),
          (n - 2) * (n - 2) * (n - 2),
          n,
          [n, u = static_cast<const double*>(array.data())](std::int64_t at) {
            for (const std::int64_t i : {at / n / n, at / n % n, at % n}) {
              if (i == 0 || i == n - 1) return kSpoilt;
            }
            return u[at - n * n] + u[at + n * n] + u[at - n] + u[at + n] + u[at - 1] + u[at + 1] -
                   6 * u[at];
          }};
}

ArrayWorkload commutator(std::int64_t size, Order order) {
  const std::int64_t points = scaled(400000, size);
  const gridjit::Shape shape{kBands, kBands, points};
  const std::vector arrays{filled(shape, 1, DType::Complex128, order),
                           filled(shape, 200, DType::Complex128, order),
                           filled(shape, 400, DType::Complex128, order),
                           filled({kBands, points}, 4, DType::Float64, order),
                           filled({kBands, kBands}, 5, DType::Float64, order)};
  const auto expected = [=](std::int64_t at) {
    const auto of = [&](std::size_t which, const gridjit::Shape& place) {
      const auto* element = static_cast<const char*>(arrays[which].data());
      for (std::size_t d = 0; d < place.size(); ++d)
        element += place[d] * arrays[which].byte_strides()[d];
      const auto* parts = reinterpret_cast<const double*>(element);
      return std::complex(parts[0], which < 3 ? parts[1] : 0);
    };
    const auto index = [&](std::size_t d) {
      return 8 * at / arrays[0].byte_strides()[d] % shape[d];
    };
    const std::int64_t n = index(0), m = index(1), k = index(2);
    std::complex<double> s = (of(2, {n, n, k}) - of(2, {m, m, k})) * of(1, {n, m, k});
    for (std::int64_t j = 0; j < kBands; ++j)
      s += of(0, {n, j, k}) * of(1, {j, m, k}) - of(1, {n, j, k}) * of(0, {j, m, k});
    const std::complex<double> i(0, 1);
    const std::complex du =
        i * kG2 * kField * s -
        (i * kG1 * (of(3, {n, k}) - of(3, {m, k})) + of(4, {n, m})) * of(0, {n, m, k});
    return at % 2 == 0 ? du.real() : du.imag();
  };
  return {order == Order::C ? "commutator C" : "commutator F",
          "s = sum(u[n,j,k]*xi[j,m,k] - xi[n,j,k]*u[j,m,k] for j)\n"
          "du[n,m,k]  = -1im*G1*(W[n,k] - W[m,k])*u[n,m,k]\n"
          "du[n,m,k] += 1im*G2*E*(s + (ueq[n,n,k] - ueq[m,m,k])*xi[n,m,k])\n"
          "du[n,m,k] -= gamma[n,m]*u[n,m,k]",
          {},
          {{"u", arrays[0]},
           {"xi", arrays[1]},
           {"ueq", arrays[2]},
           {"W", arrays[3]},
           {"gamma", arrays[4]},
           {"G1", kG1},
           {"G2", kG2},
           {"E", kField}},
          Array::empty(shape, DType::Complex128, order),
          kBands * kBands * points,
          points,
          expected};
}

ArrayWorkload integral(std::int64_t size) {
  const gridjit::Axes axes = cube(size);
  // The sum is even in each axis, so an eighth of the grid gives it.
  long double sum = 0;
  std::vector<double> x, weight;
  for (std::int64_t i = 0; 2 * i < size; ++i) {
    x.push_back(axes[0].axis[i]);
    weight.push_back((2 * i + 1 == size ? 1 : 2) * std::exp(-x.back() * x.back()));
  }
  for (std::size_t i = 0; i < x.size() * x.size(); ++i) {
    const std::size_t a = i / x.size(), b = i % x.size();
    for (std::size_t c = 0; c < x.size(); ++c)
      sum += weight[a] * weight[b] * weight[c] * std::cos(x[a] * x[b] * x[c]);
  }
  return {"integral",
          "sum(exp(-(x^2+y^2+z^2))*cos(x*y*z))",
          axes,
          {},
          Array::empty({}),
          size * size * size,
          size,
          [sum](std::int64_t) { return static_cast<double>(sum); }};
}

ArrayWorkload three_arrays(std::int64_t size) {
  const std::int64_t n = scaled(50000000, size);
  const std::vector arrays{filled({n}, 1), filled({n}, 200), filled({n}, 400)};
  return {"arrays",
          "2*a + 3*b*c",
          {},
          {{"a", arrays[0]}, {"b", arrays[1]}, {"c", arrays[2]}},
          Array::empty({n}),
          n,
          n,
          [arrays](std::int64_t at) {
            const auto of = [&](std::size_t which) {
              return static_cast<const double*>(arrays[which].data())[at];
            };
            return 2 * of(0) + 3 * of(1) * of(2);
          }};
}

ArrayWorkload long_sum(std::int64_t size) {
  const std::int64_t n = 2155 * size / 384;
  const auto real = static_cast<double>(n);
  return {"long sum",
          "sum(x^2 + y^2 + z^2)",
          cube(n),
          {},
          Array::empty({}),
          n * n * n,
          n,
          [real](std::int64_t) { return 9 * real * real * real * (real + 1) / (real - 1); }};
}

}  // namespace bench
