// Pushes particles through a field that the user has typed. The formula becomes a __device__
// function inside the host's own kernel, which the host compiles with NVRTC.
#include <array>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include <nvrtc.h>

#include <gridjit/gridjit.hpp>

#include "host.hpp"

namespace {

constexpr const char* kPush = R"(
struct Particle { double x, y, vx, vy; };
struct Job { Particle* particles; int steps; double dt; };

extern "C" __global__ void push(Job job) {
  Particle& p = job.particles[blockIdx.x * 128 + threadIdx.x];
  for (int step = 0; step < job.steps; ++step) {
    double force[2];
    p.x += p.vx * job.dt / 2;
    p.y += p.vy * job.dt / 2;
    field(p.x, p.y, (step + 0.5) * job.dt, force);
    p.vx += force[0] * job.dt;
    p.vy += force[1] * job.dt;
    p.x += p.vx * job.dt / 2;
    p.y += p.vy * job.dt / 2;
  }
}
)";

struct Particle {
  double x, y, vx, vy;
};

struct Job {
  CUdeviceptr particles;
  int steps;
  double dt;
};

std::string compile(const std::string& source, CUdevice device) {
  int major = 0;
  int minor = 0;
  check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  check(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  const std::string arch = "--gpu-architecture=sm_" + std::to_string(10 * major + minor);
  const std::array options{arch.c_str()};
  // The source goes beside gridjit's own, for whatever reads those.
  if (const char* folder = std::getenv("GRIDJIT_DUMP_DIR")) {
    std::filesystem::create_directories(folder);
    std::ofstream(std::filesystem::path(folder) / "push.cu") << source;
  }

  nvrtcProgram program = nullptr;
  if (nvrtcCreateProgram(&program, source.c_str(), "push.cu", 0, nullptr, nullptr) != NVRTC_SUCCESS)
    throw std::runtime_error("NVRTC could not take the source");
  const bool is_compiled = nvrtcCompileProgram(program, 1, options.data()) == NVRTC_SUCCESS;
  std::size_t size = 0;
  (is_compiled ? nvrtcGetCUBINSize : nvrtcGetProgramLogSize)(program, &size);
  std::string output(size, '\0');
  (is_compiled ? nvrtcGetCUBIN : nvrtcGetProgramLog)(program, output.data());
  nvrtcDestroyProgram(&program);
  if (!is_compiled) throw std::runtime_error(output);
  return output;
}

}  // namespace

int main() try {
  const char* typed = "r = hypot(x, y); -[x, y]/r^3";
  const gridjit::DeviceFunction field =
      gridjit::Engine().device_function("field", typed, {"x", "y", "t"});
  if (field.result_count != 2) throw std::runtime_error("the field needs two components");

  CUmodule module = nullptr;
  CUfunction push = nullptr;
  check(cuModuleLoadData(&module, compile(field.source + kPush, enter_primary_context()).data()));
  check(cuModuleGetFunction(&push, module, "push"));

  // Each starts on a circular orbit.
  constexpr unsigned kBlocks = 2;
  std::vector<Particle> particles;
  for (unsigned i = 0; i < kBlocks * 128; ++i)
    particles.push_back({1 + i / 100.0, 0, 0, 1 / std::sqrt(1 + i / 100.0)});
  const std::size_t bytes = particles.size() * sizeof(Particle);
  Job job{0, 1000, 0.002};
  std::array<void*, 1> parameters{&job};
  check(cuMemAlloc(&job.particles, bytes));
  check(cuMemcpyHtoDAsync(job.particles, particles.data(), bytes, nullptr));
  check(cuLaunchKernel(push, kBlocks, 1, 1, 128, 1, 1, 0, nullptr, parameters.data(), nullptr));
  check(cuMemcpyDtoH(particles.data(), job.particles, bytes));
  check(cuMemFree(job.particles));
  check(cuModuleUnload(module));

  double error = 0;
  for (unsigned i = 0; i < particles.size(); ++i) {
    const double radius = 1 + i / 100.0;
    const double angle = job.steps * job.dt / std::pow(radius, 1.5);
    error += std::hypot(particles[i].x - radius * std::cos(angle),
                        particles[i].y - radius * std::sin(angle));
  }
  std::cout << "in all, the particles are " << error << " from Kepler's orbits\n";
  return error < 1e-3 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
