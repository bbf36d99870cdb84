// The heat equation on a plate with a source: cold at the left and right, insulated elsewhere.
#include <iostream>
#include <utility>

#include <gridjit/gridjit.hpp>

constexpr const char* kStep = R"(
across = (u[i-1,j] - 2*u[i,j] + u[i+1,j])/spacing(x)^2
along = (u[i,clamp(j-1)] - 2*u[i,j] + u[i,clamp(j+1)])/spacing(y)^2
v[i,j] = u[i,j] + dt*(across + along + sin(pi*x[i]))
v[0,j] = 0
v[last,j] = 0
)";

int main() {
  constexpr int kPoints = 17;
  const gridjit::Engine engine;
  const gridjit::Axes axes{{"x", gridjit::linspace(0, 1, kPoints)}, {"y", gridjit::cells(0, 1, 8)}};
  gridjit::Array now = engine.eval("y", axes);
  gridjit::Array next = engine.eval("y", axes);

  const gridjit::Kernel step = engine.compile(kStep, axes, {"last"});
  for (int t = 0; t < 600; ++t) {
    step.run(next, {{"u", now}, {"dt", 1.5e-3}, {"last", kPoints - 1}});
    std::swap(now, next);
  }

  const double error = engine.eval("max(abs(u - sin(pi*x)/pi^2))", axes, {{"u", now}}).item();
  std::cout << "it is within " << error << " of the steady state\n";
  return error < 1e-3 ? 0 : 1;
}
