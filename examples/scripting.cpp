// A host with constants and functions of its own takes a formula from its user: it checks the text,
// calls it at single points, and fills a grid with it.
#include <cmath>
#include <iostream>

#include <gridjit/gridjit.hpp>

namespace {

double pressure(double density, double temperature) { return 287 * density * temperature; }

constexpr const char* kPressureOnGpu = R"(
__device__ double pressure(double density, double temperature) { return 287*density*temperature; }
)";

}  // namespace

int main() {
  gridjit::Definitions host;
  host.add_constant("T0", 288.0)
      .add_functions("bump(s, w) = exp(-(s/w)^2)")
      .add_native("pressure", pressure, kPressureOnGpu);
  const gridjit::Engine engine = gridjit::Engine().with_definitions(host);
  const gridjit::Axes axes{{"x", gridjit::linspace(0, 1, 101)}};

  const std::optional<gridjit::Error> mistake = engine.check("presure(1.2, T0)", axes);
  if (!mistake) return 1;
  std::cout << mistake->what() << '\n';

  const char* typed = "pressure(1.2, T0 + 10*bump(x - t, 0.1))";
  const gridjit::Function at = engine.function(typed, {"x", "t"});
  const std::vector<double> field = engine.eval(typed, axes, {{"t", 0.5}}).to_vector<double>();
  std::cout << "at the peak: " << at(0.5, 0.5) << " Pa, and on the grid " << field[50] << '\n';
  return at(0.5, 0.5) == pressure(1.2, 298) && std::abs(field[50] - pressure(1.2, 298)) < 1e-9 ? 0
                                                                                               : 1;
}
