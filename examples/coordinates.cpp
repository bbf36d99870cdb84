// A 3 x l x m x n tensor of coordinates, built on the GPU if there is one and left there.
#include <iostream>

#include <gridjit/gridjit.hpp>

int main() {
  const gridjit::Engine engine;
  const gridjit::Axes axes{{"x", gridjit::cells(0, 4, 32)},
                           {"y", gridjit::cells(0, 2, 16)},
                           {"z", gridjit::linspace(0, 1, 65)}};
  // Left to itself, gridjit would do a job this small on the CPU.
  const gridjit::Device device = gridjit::cuda_info().problem.empty() ? "cuda" : "cpu";

  const gridjit::Array planar =
      engine.eval("coords", axes, {}, {.device = device, .precision = gridjit::Precision::Single});
  // planar.data() is what a kernel of your own would take.
  std::cout << "3 x 32 x 16 x 65 floats at " << planar.data() << " on " << planar.device().name()
            << '\n';

  // With the components last, each point is a struct of x, y and z.
  const gridjit::Array points = engine.eval(
      "coords", axes, {},
      {.components = gridjit::Components::Last, .precision = gridjit::Precision::Single});
  const std::vector<float> xyz = points.to_vector<float>();
  std::cout << "the second point is " << xyz[3] << ", " << xyz[4] << ", " << xyz[5] << '\n';

  const bool is_right = planar.shape() == gridjit::Shape{3, 32, 16, 65} && xyz[3] == 0.0625F &&
                        xyz[5] == 1.0F / 64 && planar.to_vector<float>().back() == 1;
  return is_right ? 0 : 1;
}
