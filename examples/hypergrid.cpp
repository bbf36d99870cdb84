// Ten dimensions and 10^20 points, of which one corner is computed. The planner picks the launch.
#include <iostream>

#include <gridjit/gridjit.hpp>

int main() {
  const gridjit::Engine engine;
  gridjit::Axes axes;
  gridjit::Options options;
  for (int i = 0; i < 10; ++i) {
    axes.push_back({"p" + std::to_string(i), gridjit::linspace(0, 1, 100)});
    options.region.emplace_back(-3, std::nullopt);
  }

  const char* formula = "prod(coords) + sum(indices)";
  std::cout << engine.show(gridjit::Listing::Plan, formula, axes, {}, options);
  const gridjit::Array corner = engine.eval(formula, axes, {}, options);

  const double last = corner.to_vector<double>().back();
  std::cout << corner.size() << " points on " << corner.device().name() << ", the last " << last
            << '\n';
  return corner.size() == 59049 && last == 991 ? 0 : 1;
}
