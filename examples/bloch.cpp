// The Bloch equations for spins of many frequencies, stepped by the classical Runge-Kutta method in
// one call. Each spin has a loop of its own, so its state stays in registers.
#include <iostream>

#include <gridjit/gridjit.hpp>

constexpr const char* kSteps = R"(
slope(m) = cross(m, [0, 0, w]) - [m[0]/T2, m[1]/T2, (m[2] - 1)/T1]
dt = T/steps
m = [1.0, 0.0, 0.0]
repeat steps {
  k1 = slope(m)
  k2 = slope(m + dt/2*k1)
  k3 = slope(m + dt/2*k2)
  k4 = slope(m + dt*k3)
  m = m + dt/6*(k1 + 2*k2 + 2*k3 + k4)
}
exact = [exp(-T/T2)*cos(w*T), -exp(-T/T2)*sin(w*T), 1 - exp(-T/T1)]
max(norm(m - exact) for w)
)";

int main() {
  const gridjit::Engine engine;
  const auto error_after = [&](int steps) {
    return engine
        .eval(kSteps, {{"w", gridjit::linspace(-5, 5, 41)}},
              {{"T", 2.0}, {"T1", 3.0}, {"T2", 1.5}, {"steps", steps}})
        .item();
  };
  const double error = error_after(200);
  // The method is of the fourth order.
  const double gain = error_after(100) / error;
  std::cout << "the error is " << error << ", and " << gain << " times that with half the steps\n";
  return error < 1e-6 && gain > 15 && gain < 17 ? 0 : 1;
}
