// A time loop that writes the interior of a field and leaves its boundary alone.
#include <cmath>
#include <iostream>

#include <gridjit/gridjit.hpp>

int main() {
  const gridjit::Engine engine;
  const gridjit::Axes axes{{"x", gridjit::linspace(0, 6, 7)}, {"y", gridjit::linspace(0, 1, 6)}};
  const gridjit::Array field = engine.eval("-1", axes);

  // Inside the region, coordinates and indices are still those of the whole grid.
  const gridjit::Kernel wave =
      engine.compile("sin(x - c*t) + index(y)", axes, {}, {.region = {{1, -1}, {2, -1}}});
  for (const double t : {0.0, 0.25, 0.5}) wave.run(field.view(), {{"c", 2.0}, {"t", t}});

  const std::vector<double> values = field.to_vector<double>();
  for (std::size_t at = 0; at < values.size(); ++at) {
    std::cout << values[at] << (at % 6 == 5 ? '\n' : '\t');
  }
  return values[6 + 1] == -1 && values[6 + 2] == 2 && values[6 + 5] == -1 ? 0 : 1;
}
