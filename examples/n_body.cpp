// The accelerations of bodies under their mutual gravity: a sum over all pairs that stores none.
#include <iostream>

#include <gridjit/gridjit.hpp>

constexpr const char* kGravity = R"(
d = pos[j,:] - pos[i,:]
r2 = dot(d, d) + softening^2
acc[i,:] = sum(mass[j]/(r2*sqrt(r2))*d for j)
)";

int main() {
  const gridjit::Engine engine;
  const gridjit::Axes bodies{{"b", gridjit::range(500)}};
  const gridjit::Array pos = engine.eval("sqrt(b)*[cos(b), sin(b), sin(7b)/9]", bodies, {},
                                         {.components = gridjit::Components::Last});
  const gridjit::Array mass = engine.eval("1 + b % 3", bodies);
  const gridjit::Array acc =
      engine.eval(kGravity, {}, {{"pos", pos}, {"mass", mass}, {"softening", 0.01}});

  // The forces are in opposite pairs, so they cancel.
  const std::vector<double> forces =
      engine
          .eval("f = mass[i]*acc[i,:]; norm(sum(f for i)); max(norm(f) for i)", {},
                {{"acc", acc}, {"mass", mass}})
          .to_vector<double>();
  std::cout << "the largest force is " << forces[1] << ", and their sum " << forces[0] << '\n';
  return forces[1] > 0 && forces[0] < 1e-12 * forces[1] ? 0 : 1;
}
