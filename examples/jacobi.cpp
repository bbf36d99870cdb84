// Laplace's equation in a square, by Jacobi's relaxation until a sweep changes next to nothing.
#include <iostream>

#include <gridjit/gridjit.hpp>

// No statement covers the rim of u, which so keeps its values.
constexpr const char* kRelaxation = R"(
change = inf
sweeps = 0
repeat most while change > tolerance {
  next[i,j] = (u[i-1,j] + u[i+1,j] + u[i,j-1] + u[i,j+1])/4
  change = max(abs(next[i,j] - u[i,j]) for i, j)
  u[i,j] = next[i,j]
  sweeps = sweeps + 1
}
)";

int main() {
  constexpr int kMostSweeps = 1000;
  const gridjit::Engine engine;
  const gridjit::Axes axes{{"x", gridjit::linspace(0, 1, 9)}, {"y", gridjit::linspace(0, 1, 9)}};
  // The five-point stencil is exact for a cubic.
  const gridjit::Array exact = engine.eval("x^3 - 3*x*y^2", axes);
  const gridjit::Array rim =
      engine.eval("0 < x < 1 and 0 < y < 1 ? 0 : exact", axes, {{"exact", exact}});

  const gridjit::Results end =
      engine.eval_all(kRelaxation, {}, {{"u", rim}, {"most", kMostSweeps}, {"tolerance", 1e-7}},
                      {.results = {"u", "sweeps"}});
  const double sweeps = end["sweeps"].item();
  const double error =
      engine.eval("max(abs(u - exact))", {}, {{"u", end["u"]}, {"exact", exact}}).item();
  std::cout << "after " << sweeps << " sweeps it is within " << error << " of the solution\n";
  return sweeps < kMostSweeps && error < 1e-5 ? 0 : 1;
}
