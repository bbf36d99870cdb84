// A batched complex commutator with a short inner sum, against plain nested loops.
#include <complex>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr const char* kBloch = R"(
s = sum(u[n,j,k]*xi[j,m,k] - xi[n,j,k]*u[j,m,k] for j)
du[n,m,k]  = -1im*G1*(W[n,k] - W[m,k])*u[n,m,k]
du[n,m,k] += 1im*G2*E*(s + (ueq[n,n,k] - ueq[m,m,k])*xi[n,m,k])
du[n,m,k] -= gamma[n,m]*u[n,m,k]
du[n,m,k] += W[m,k] >= Wcrit ? loss*k : 0
)";

Inputs bloch_inputs(std::int64_t bands, std::int64_t points, Order order) {
  const Shape shape{bands, bands, points};
  return {{"u", make_array(shape, scrambled(1), DType::Complex128, order)},
          {"xi", make_array(shape, scrambled(2), DType::Complex128, order)},
          {"ueq", make_array(shape, scrambled(3), DType::Complex128, order)},
          {"W", make_array({bands, points}, scrambled(4), DType::Float64, order)},
          {"gamma", make_array({bands, bands}, scrambled(5), DType::Float64, order)},
          {"G1", 0.5},
          {"G2", 0.25},
          {"E", 3},
          {"Wcrit", 11},
          {"loss", 0.125}};
}

}  // namespace

TEST_CASE("the commutator agrees with nested loops") {
  const std::int64_t bands = GENERATE(2, 4, 7, 32);
  const Order order = GENERATE(Order::C, Order::F);
  const std::int64_t points = (backend().is_fast() ? 40000 : 2000) / (bands * bands) + 2;
  CAPTURE(bands, order);
  const auto of = [](std::int64_t array, const Point& at) {
    return std::complex(scrambled(array)(at), 1 - scrambled(array)(at));
  };
  const std::complex<double> i(0, 1);
  Values expected;
  for_each_point({bands, bands, points}, [&](const Point& at) {
    const auto [n, m, k] = std::tuple(at[0], at[1], at[2]);
    std::complex<double> s = 0;
    for (std::int64_t j = 0; j < bands; ++j)
      s += of(1, {n, j, k}) * of(2, {j, m, k}) - of(2, {n, j, k}) * of(1, {j, m, k});
    std::complex<double> du = -i * 0.5 * (scrambled(4)({n, k}) - scrambled(4)({m, k})) * of(1, at);
    du += i * 0.75 * (s + (of(3, {n, n, k}) - of(3, {m, m, k})) * of(2, at));
    du -= scrambled(5)({n, m}) * of(1, at);
    if (scrambled(4)({m, k}) >= 11) du += 0.125 * static_cast<double>(k);
    expected.insert(expected.end(), {du.real(), du.imag()});
  });
  CHECK_SAME(values(kBloch, {}, bloch_inputs(bands, points, order), {.order = order}), expected,
             1e-15);
}

TEST_CASE("batches of small matrices with any strides agree with the interpreter") {
  const char* formula =
      "v[n,m,k] = sum(a[n,j,k]*b[j,m,k] - b[n,j,k]*a[j,m,k] for j) + a[n,m,k]*b[n,m,k]*c[n,m]";
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed);
    const Shape shape{3, 3, seed < 2 && backend().is_fast() ? 50021 : random.pick({5, 300, 1201})};
    const auto geometry = [&] {
      return seed % 2 == 0 ? dense_geometry(DType::Float64, shape, Order::F)
                           : random_geometry(random, DType::Float64, shape);
    };
    const Inputs inputs{{"a", make_array(geometry(), scrambled(1))},
                        {"b", make_array(geometry(), scrambled(2))},
                        {"c", make_array({3, 3}, scrambled(3))}};
    CAPTURE(seed, shape);
    CHECK_SAME(values(formula, {}, inputs, {.order = Order::F}), interpreted(formula, {}, inputs));
  }
}

TEST_CASE("the plan explains fusion, loop order and copies", "[once]") {
  const auto plan = [](Order order) {
    Inputs inputs;
    for (const Input& input : bloch_inputs(4, 5, order)) {
      Shape shape = input.array() == nullptr ? Shape{} : input.array()->shape();
      std::ranges::replace(shape, 5, 100000);
      inputs.push_back(
          shape.empty() ? input : Input(input.name(), Array::empty(shape, input.dtype(), order)));
    }
    return engine().show(Listing::Plan, kBloch, {}, inputs, {.order = order});
  };
  CHECK_THAT(plan(Order::C), Contains("from 4 statements in one pass") &&
                                 Contains("m (4, stride 1600000), k (100000, stride 16)") &&
                                 !Contains("reduces"));
  CHECK_THAT(plan(Order::F), Contains("k runs innermost instead, since n is too short") &&
                                 Contains("each tile copies"));
  const std::string report =
      engine().show(Listing::Resources, kBloch, {}, bloch_inputs(4, 50, Order::C), {}, "sm_90");
  CHECK_THAT(report, Contains("0 bytes stack frame, 0 bytes spill stores"));
}
