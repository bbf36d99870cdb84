// Measures a list of boxes against a run of each, on cubes of a grid that is cut in 10 x 10 x 10.
//   SIDE ROUNDS   microseconds for one box in each round: in the list, and then alone
#include <chrono>
#include <iostream>

#include <gridjit/gridjit.hpp>

namespace {

using gridjit::Array;
using gridjit::Kernel;

constexpr std::int64_t kBoxesAlong = 10;
constexpr int kSteps = 10;  // In a row, as a simulation takes them.

void time_boxes(std::int64_t side, int rounds) {
  const gridjit::Axis axis = gridjit::cells(0, 1, kBoxesAlong * side);
  const Kernel kernel =
      gridjit::Engine({.disk_cache_bytes = 0})
          .compile("exp(-(x^2 + y^2 + z^2))*sin(x - t)", {{"x", axis}, {"y", axis}, {"z", axis}});
  const auto window = [&](std::int64_t n) {
    return axis.window(n % kBoxesAlong * side, (n % kBoxesAlong + 1) * side);
  };
  std::vector<Array> patches;
  std::vector<Kernel::Box> boxes;
  for (std::int64_t n = 0; n < kBoxesAlong * kBoxesAlong * kBoxesAlong; ++n) {
    const gridjit::Axes axes{{"x", window(n / kBoxesAlong / kBoxesAlong)},
                             {"y", window(n / kBoxesAlong)},
                             {"z", window(n)}};
    patches.push_back(kernel.eval({{"t", 0.0}}, {.axes = axes}));
    boxes.push_back({.out = patches.back(), .axes = axes});
  }
  const auto time = [&](const auto& evaluate) {
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < kSteps; ++step) evaluate();
    const std::chrono::duration<double, std::micro> all = std::chrono::steady_clock::now() - start;
    std::cout << all.count() / kSteps / static_cast<double>(boxes.size()) << ' ';
  };
  const auto read_all = [&] {
    std::vector<std::vector<double>> values;
    values.reserve(patches.size());
    for (const Array& patch : patches) values.push_back(patch.to_vector<double>());
    return values;
  };
  for (int round = 0; round < rounds; ++round) {
    const gridjit::Inputs inputs{{"t", 0.5 + round}};
    time([&] { kernel.run_boxes(boxes, inputs); });
    const auto together = read_all();
    time([&] {
      for (const Kernel::Box& box : boxes) kernel.run(box.out, inputs, {.axes = box.axes});
    });
    if (together != read_all()) throw std::runtime_error("a result is wrong");
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  time_boxes(std::stoll(words.at(0)), std::stoi(words.at(1)));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
