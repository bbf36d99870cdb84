// Fits six parameters by brute force: the best point of the grid, and the likelihood's marginals.
// The grid itself is never stored.
#include <iostream>

#include <gridjit/gridjit.hpp>

constexpr const char* kFit = R"(
model = a*exp(-b*t[n])*cos(w*t[n] + p) + s*t[n] + c
chi2 = sum((model - data[n])^2 for n)
best = argmin(chi2 for a, b, w, p, s, c)
likelihood = exp(-chi2/0.02)
total = sum(likelihood)
over_a = sum(likelihood for b, w, p, s, c)/total
over_w = sum(likelihood for a, b, p, s, c)/total
)";

int main() {
  using gridjit::linspace;
  const gridjit::Engine engine;
  const gridjit::Axes times{{"t", linspace(0, 4, 24)}};
  const gridjit::Inputs measured{
      {"t", engine.eval("t", times)},
      {"data", engine.eval("1.5*exp(-t/2)*cos(3t + 0.25) + 0.1", times)}};
  const gridjit::Axes parameters{{"a", linspace(1, 2, 5)},      {"b", linspace(0, 1, 5)},
                                 {"w", linspace(2, 5, 7)},      {"p", linspace(0, 1, 5)},
                                 {"s", linspace(-0.1, 0.1, 3)}, {"c", linspace(0, 0.3, 4)}};
  const gridjit::Results fit =
      engine.eval_all(kFit, parameters, measured, {.results = {"best", "over_a", "over_w"}});

  for (const auto& [name, array] : fit) {
    std::cout << name << ':';
    for (const double value : array.to_vector<double>()) std::cout << ' ' << value;
    std::cout << '\n';
  }
  const bool is_found = fit["best"].to_vector<double>() == std::vector<double>{2, 2, 2, 1, 1, 1};
  return is_found && fit["over_w"].to_vector<double>()[2] > 0.9 ? 0 : 1;
}
