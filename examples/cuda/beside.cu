// A CUDA host with its own kernel, stream and memory. At each step its kernel diffuses a field, and
// gridjit adds a source that a user has typed. Build it with: nvcc -std=c++20 beside.cu -lgridjit
#include <cmath>
#include <iostream>
#include <stdexcept>
#include <vector>

#include <cuda_runtime.h>

#include <gridjit/gridjit.hpp>

namespace {

constexpr int kPoints = 4096;
constexpr int kThreads = 256;
constexpr int kSteps = 100;
constexpr double kStep = 0.01;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

__global__ void diffuse(const double* u, double* v, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) v[i] = u[i] + 0.25 * (u[(i + n - 1) % n] - 2 * u[i] + u[(i + 1) % n]);
}

}  // namespace

int main() try {
  int gpus = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&gpus); status != cudaSuccess) {
    std::cout << "skipped: running nvcc's kernel needs a GPU: " << cudaGetErrorString(status)
              << '\n';
    return 77;
  }
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  double* u = nullptr;
  double* v = nullptr;
  check(cudaMalloc(&u, kPoints * sizeof(double)));
  check(cudaMalloc(&v, kPoints * sizeof(double)));
  check(cudaMemsetAsync(u, 0, kPoints * sizeof(double), stream));

  const gridjit::View u_view(u, {kPoints}, gridjit::Order::C, "cuda");
  const gridjit::View v_view(v, {kPoints}, gridjit::Order::C, "cuda");
  const gridjit::Axes axes{{"x", gridjit::periodic(0, 1, kPoints)}};
  const gridjit::Kernel add_source =
      gridjit::Engine().compile("v + dt*t*sin(pi*x)^2", axes, {}, {.stream = stream});

  // The stream orders the two kernels, and the host waits for neither.
  double expected = 0;
  for (int step = 0; step < kSteps; ++step) {
    diffuse<<<kPoints / kThreads, kThreads, 0, stream>>>(u, v, kPoints);
    check(cudaGetLastError());
    add_source.run(u_view, {{"v", v_view}, {"dt", kStep}, {"t", step * kStep}});
    expected += kStep * step * kStep / 2;  // Diffusion keeps the mean, and that of sin^2 is 1/2.
  }

  std::vector<double> field(kPoints);
  check(cudaMemcpyAsync(field.data(), u, kPoints * sizeof(double), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  check(cudaFree(u));
  check(cudaFree(v));
  check(cudaStreamDestroy(stream));

  double mean = 0;
  for (const double value : field) mean += value / kPoints;
  std::cout << "the mean is " << mean << ", and should be " << expected << '\n';
  return std::abs(mean - expected) < 1e-12 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
