// The Gray-Scott reaction on a torus, with all its steps in one call, beside the same in plain C++.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <vector>

#include <gridjit/gridjit.hpp>

constexpr const char* kReaction = R"(
lap(a) = a[wrap(i+1),j] + a[wrap(i-1),j] + a[i,wrap(j+1)] + a[i,wrap(j-1)] - 4*a[i,j]
repeat steps {
  rate[i,j] = u[i,j]*v[i,j]^2
  u[i,j] += 0.16*lap(u) - rate[i,j] + 0.04*(1 - u[i,j])
  v[i,j] += 0.08*lap(v) + rate[i,j] - 0.1*v[i,j]
}
)";

constexpr std::size_t kSide = 24;
constexpr int kSteps = 50;

namespace {

double laplacian(const std::vector<double>& a, std::size_t i, std::size_t j) {
  const auto at = [&](std::size_t r, std::size_t c) { return a[r % kSide * kSide + c % kSide]; };
  return at(i + 1, j) + at(i + kSide - 1, j) + at(i, j + 1) + at(i, j + kSide - 1) - 4 * at(i, j);
}

void step(std::vector<double>& u, std::vector<double>& v) {
  const std::vector<double> old_u = u;
  const std::vector<double> old_v = v;
  for (std::size_t at = 0; at < u.size(); ++at) {
    const double rate = u[at] * v[at] * v[at];
    u[at] += 0.16 * laplacian(old_u, at / kSide, at % kSide) - rate + 0.04 * (1 - u[at]);
    v[at] += 0.08 * laplacian(old_v, at / kSide, at % kSide) + rate - 0.1 * v[at];
  }
}

}  // namespace

int main() {
  const gridjit::Engine engine;
  const gridjit::Axes axes{{"x", gridjit::range(kSide)}, {"y", gridjit::range(kSide)}};
  // The drop lies at the rim, so that it spreads across.
  const gridjit::Array first_v = engine.eval("hypot(x - 2, y - 3) < 5 ? 0.25 : 0", axes);
  const gridjit::Array first_u = engine.eval("1 - 2*v", {}, {{"v", first_v}});
  const std::vector<double> computed =
      engine
          .eval(kReaction, {}, {{"u", first_u}, {"v", first_v}, {"steps", kSteps}},
                {.results = {"v"}})
          .to_vector<double>();

  std::vector<double> u = first_u.to_vector<double>();
  std::vector<double> v = first_v.to_vector<double>();
  for (int t = 0; t < kSteps; ++t) step(u, v);
  const bool agrees =
      std::ranges::equal(computed, v, [](double a, double b) { return std::abs(a - b) < 1e-12; });
  std::cout << "v peaks at " << std::ranges::max(computed) << ", and in the plain loop at "
            << std::ranges::max(v) << '\n';
  return agrees ? 0 : 1;
}
