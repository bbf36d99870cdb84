// The heat equation on a plate with a source: cold at the left and right, insulated elsewhere.
#include <iostream>

#include <gridjit/gridjit.hpp>

// The step does not reach the left and right edges, so they stay cold.
constexpr const char* kSteps = R"(
u[x,y] = 0 < x < 1 ? y : 0
repeat steps {
  across = (u[i-1,j] - 2*u[i,j] + u[i+1,j])/spacing(x)^2
  along = (u[i,clamp(j-1)] - 2*u[i,j] + u[i,clamp(j+1)])/spacing(y)^2
  u[i,j] += dt*(across + along + sin(pi*x[i]))
}
)";

int main() {
  const gridjit::Engine engine;
  const gridjit::Axes axes{{"x", gridjit::linspace(0, 1, 17)}, {"y", gridjit::cells(0, 1, 8)}};
  const gridjit::Array u = engine.eval(kSteps, axes, {{"steps", 600}, {"dt", 1.5e-3}});

  const double error = engine.eval("max(abs(u - sin(pi*x)/pi^2))", axes, {{"u", u}}).item();
  std::cout << "it is within " << error << " of the steady state\n";
  return error < 1e-3 ? 0 : 1;
}
