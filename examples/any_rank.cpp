// One formula for every rank, at the speed of the kernel that was written for that rank.
#include <cmath>
#include <iostream>
#include <numbers>
#include <numeric>

#include <gridjit/gridjit.hpp>

int main() {
  const gridjit::Engine engine;
  const char* gaussian = "exp(-sum(coords^2))";

  gridjit::Axes axes;
  for (const char* name : {"x", "y", "z", "w"}) {
    axes.push_back({name, gridjit::cells(-6, 6, 24)});
    const std::vector<double> values = engine.eval(gaussian, axes).to_vector<double>();

    const auto rank = static_cast<double>(axes.size());
    const double integral =
        std::accumulate(values.begin(), values.end(), 0.0) * std::pow(0.5, rank);
    std::cout << "rank " << rank << ": the integral is " << integral << '\n';
    if (std::abs(integral - std::pow(std::numbers::pi, rank / 2)) > 1e-9) return 1;
  }

  axes.erase(axes.begin() + 2, axes.end());
  const bool is_same = engine.show(gridjit::Listing::Cuda, gaussian, axes) ==
                       engine.show(gridjit::Listing::Cuda, "exp(-(x^2+y^2))", axes);
  std::cout << "at rank 2 it is " << (is_same ? "" : "not ") << "the kernel of exp(-(x^2+y^2))\n";
  return is_same ? 0 : 1;
}
