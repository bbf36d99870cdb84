// One step of the semiconductor Bloch equations: a batched complex commutator with a short inner
// sum. The same text runs well in either memory order.
#include <complex>
#include <iostream>

#include <gridjit/gridjit.hpp>

constexpr const char* kBloch = R"(
s = sum(u[n,j,k]*xi[j,m,k] - xi[n,j,k]*u[j,m,k] for j)
du[n,m,k]  = -1im*G1*(W[n,k] - W[m,k])*u[n,m,k]
du[n,m,k] += 1im*G2*E*(s + (ueq[n,n,k] - ueq[m,m,k])*xi[n,m,k])
du[n,m,k] -= gamma[n,m]*u[n,m,k]
du[n,m,k] += W[m,k] >= Wcrit ? loss*k : 0
)";

int main() {
  const gridjit::Engine engine;
  const gridjit::NamedAxis n{"n", gridjit::range(4)}, m{"m", gridjit::range(4)},
      k{"k", gridjit::periodic(0, 6.28, 500)};
  bool conserves = true;
  for (const gridjit::Order order : {gridjit::Order::C, gridjit::Order::F}) {
    const auto make = [&](const char* formula, const gridjit::Axes& axes) {
      return engine.eval(formula, axes, {}, {.order = order});
    };
    const gridjit::Inputs inputs{{"u", make("exp(1im*(n - m)*k)/4", {n, m, k})},
                                 {"xi", make("cos(k)/(1 + n + m)", {n, m, k})},
                                 {"ueq", make("n == m and n < 2", {n, m, k})},
                                 {"W", make("n - cos(k)", {n, k})},
                                 {"gamma", make("0.1*(n != m)", {n, m})},
                                 {"G1", 0.3},
                                 {"G2", 0.7},
                                 {"E", 1.5},
                                 {"Wcrit", 3.5},
                                 {"loss", 0}};
    const gridjit::Array du = engine.eval(kBloch, {}, inputs, {.order = order});

    // Without losses, the trace at each k does not change.
    const double drift =
        engine.eval("max(abs(sum(du[n,n,k] for n)) for k)", {}, {{"du", du}}).item();
    std::cout << "du[0,0,1] = " << du.to_vector<std::complex<double>>()[1]
              << ", and the trace drifts by " << drift << '\n';
    conserves = conserves && drift < 1e-14;
    if (order == gridjit::Order::F)
      std::cout << engine.show(gridjit::Listing::Plan, kBloch, {}, inputs, {.order = order});
  }
  return conserves ? 0 : 1;
}
