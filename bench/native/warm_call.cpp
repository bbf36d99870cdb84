// Prints the host's microseconds for a warm run of a kernel on a tiny grid, on the device named.
// With a second argument it has a stream, so each run returns once it is queued.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>

#include <gridjit/gridjit.hpp>

int main(int argc, char** argv) {
  const gridjit::Device device(argc > 1 ? argv[1] : "cpu");
  const gridjit::Axes axes{{"x", gridjit::linspace(0, 1, 4)}, {"y", gridjit::linspace(0, 1, 4)}};
  const gridjit::Array out =
      gridjit::Array::empty({4, 4}, gridjit::DType::Float64, gridjit::Order::C, device);
  gridjit::Options options{.out = out};
  if (argc > 2) options.stream = nullptr;
  const gridjit::Kernel wave =
      gridjit::Engine({.disk_cache_bytes = 0}).compile("sin(x - c*t)*y", axes, {}, options);
  std::vector<double> times(501);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    wave.run(out, {{"c", 2.0}, {"t", 0.1}});
    time =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  std::cout << times[times.size() / 2] << '\n';
  return std::abs(out.to_vector<double>().back() - std::sin(0.8)) < 1e-14 ? 0 : 1;
}
