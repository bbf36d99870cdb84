// Electrons in a cold plasma, by particle-in-cell steps: deposit, field, interpolation and push.
// The units make the plasma frequency 1.
#include <cmath>
#include <iostream>
#include <numbers>

#include <gridjit/gridjit.hpp>

constexpr const char* kSteps = R"(
h = spacing(x)
q = len(x)/len(pos)
n = 0
repeat len(wave) {
  cell = floor(pos[p]/h)
  share = pos[p]/h - cell

  rho[x] = 1    # The ions.
  rho[wrap(cell)] -= q*(1 - share)
  rho[wrap(cell + 1)] -= q*share

  # Gauss's law gives the field halfway between the points, up to a constant.
  flux[x] = h*cumsum(rho[x] for x)
  field[x] = flux[x] - h*rho[x]/2 - mean(flux[x] for x)

  vel[p] -= dt*((1 - share)*field[wrap(cell)] + share*field[wrap(cell + 1)])
  pos[p] += dt*vel[p]

  wave[n] += sum(field[x]*sin(x) for x)
  n = n + 1
}
)";

// The samples of an oscillation have w[n-1] + w[n+1] = 2*cos(omega*dt)*w[n].
constexpr const char* kFrequency = R"(
acos(sum((w[n-1] + w[n+1])*w[n] for n in range(1, len(w) - 1))
     / sum(2*w[n]^2 for n in range(1, len(w) - 1)))/dt
)";

int main() {
  constexpr double kDt = 0.1;
  const gridjit::Engine engine;
  const gridjit::Axes grid{{"x", gridjit::periodic(0, 2 * std::numbers::pi, 32)}};
  const gridjit::Axes electrons{{"s", gridjit::cells(0, 2 * std::numbers::pi, 256)}};
  // The second harmonic breaks the symmetry, which would keep the momentum 0 by itself.
  const gridjit::Results end =
      engine.eval_all(kSteps, grid,
                      {{"pos", engine.eval("s + 0.02*sin(s) + 0.005*cos(2s + 1)", electrons)},
                       {"vel", engine.eval("0*s", electrons)},
                       {"wave", engine.eval("0.0*n", {{"n", gridjit::range(50)}})},
                       {"dt", kDt}});

  const auto imbalance = [&](const char* name) {
    return engine.eval("abs(sum(a))/sum(abs(a))", {}, {{"a", end[name]}}).item();
  };
  const double charge = imbalance("rho");
  const double momentum = imbalance("vel");
  const double frequency = engine.eval(kFrequency, {}, {{"w", end["wave"]}, {"dt", kDt}}).item();
  std::cout << "the frequency is " << frequency << "; the charges cancel to " << charge
            << ", and the momenta to " << momentum << '\n';
  return std::abs(frequency - 1) < 0.01 && charge < 1e-10 && momentum < 1e-10 ? 0 : 1;
}
