// The mean of an image over rings round its centre. Each pixel is read once, and goes to the ring
// that holds its radius.
#include <iostream>

#include <gridjit/gridjit.hpp>

// The integral of exp(-s^2) over a ring, divided by its area.
constexpr const char* kError = R"(
inner = r - spacing(r)/2
outer = r + spacing(r)/2
max(abs(profile - (exp(-inner^2) - exp(-outer^2))/(outer^2 - inner^2)))
)";

int main() {
  const gridjit::Engine engine;
  const gridjit::Axis side = gridjit::cells(-2, 2, 200);
  const gridjit::Axis rings = gridjit::cells(0, 2, 10);
  // The five lobes cancel round each ring.
  const gridjit::Array image =
      engine.eval("exp(-x^2 - y^2)*(1 + cos(5*atan2(y, x)))", {{"x", side}, {"y", side}});

  const gridjit::Array profile =
      engine.eval("mean(image[x,y] for x, y if hypot(x, y) in r)",
                  {{"x", side}, {"y", side}, {"r", rings}}, {{"image", image}});
  const double error = engine.eval(kError, {{"r", rings}}, {{"profile", profile}}).item();
  std::cout << "the profile is within " << error << " of the exact one\n";
  return error < 2e-3 ? 0 : 1;
}
