// Runs on the host's own stream and device memory, in order with the host's other work there.
#include <iostream>

#include <gridjit/gridjit.hpp>

#include "host.hpp"

int main() try {
  enter_primary_context();
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

  std::vector<float> values(1000, 1);
  const std::size_t bytes = values.size() * sizeof(float);
  CUdeviceptr memory = 0;
  check(cuMemAlloc(&memory, bytes));
  check(cuMemcpyHtoDAsync(memory, values.data(), bytes, stream));

  const gridjit::View u(reinterpret_cast<float*>(memory), {1000}, gridjit::Order::C, "cuda");
  const gridjit::Kernel advance =
      gridjit::Engine().compile("u + dt*x", {{"x", gridjit::range(1000)}}, {}, {.stream = stream});
  // Each run returns once it is queued.
  for (int step = 0; step < 8; ++step) advance.run(u, {{"u", u}, {"dt", 0.25}});

  check(cuStreamSynchronize(stream));
  check(cuMemcpyDtoH(values.data(), memory, bytes));
  check(cuMemFree(memory));
  check(cuStreamDestroy(stream));
  std::cout << "u[999] = " << values[999] << '\n';
  return values[999] == 1999 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
