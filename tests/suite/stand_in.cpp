// The stand-in driver is only worth having if it catches mistakes, so here are some.
#include <unistd.h>

#include <array>
#include <csignal>

#include "tests/support/driver.hpp"
#include "tests/support/process.hpp"
#include "tests/support/suite.hpp"

using namespace support;

namespace {

bool survives(const std::function<void()>& action) {
  return Child([&] {
           for (const int signal : {SIGSEGV, SIGILL, SIGABRT})
             ::signal(signal, [](int) { std::_Exit(1); });
           ::close(STDERR_FILENO);
           action();
           return true;
         }).wait() == 0;
}

/// Runs `body` on blocks of 64 threads, with `out` as 64 doubles.
std::array<double, 64> run_kernel(const std::string& body, unsigned blocks = 1) {
  const std::string name = "probe" + std::to_string(std::hash<std::string>{}(body));
  const std::filesystem::path folder = std::getenv("GRIDJIT_DUMP_DIR");
  std::filesystem::create_directories(folder);
  write_file(folder / (name + ".cu"),
             "extern \"C\" __global__ void " + name + "(double* out) {" + body + "}");
  const CurrentContext context;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  CUdeviceptr out = 0;
  std::array<double, 64> results{};
  CALL_DRIVER(cuModuleLoadData, &module, (".target sm_90 .entry " + name).c_str());
  CALL_DRIVER(cuModuleGetFunction, &function, module, name.c_str());
  CALL_DRIVER(cuMemAlloc, &out, sizeof results);
  void* parameter = &out;
  CALL_DRIVER(cuLaunchKernel, function, blocks, 1, 1, 64, 1, 1, sizeof results, nullptr, &parameter,
              nullptr);
  CALL_DRIVER(cuMemcpyDtoH, results.data(), out, sizeof results);
  CALL_DRIVER(cuMemFree, out);
  CALL_DRIVER(cuModuleUnload, module);
  return results;
}

}  // namespace

TEST_CASE("the stand-in runs barriers and shuffles", "[cuda][stand-in]") {
  const auto results = run_kernel(
      "extern __shared__ double shared[]; shared[threadIdx.x] = threadIdx.x; __syncthreads();"
      "out[threadIdx.x] = __shfl_down_sync(~0U, shared[63 - threadIdx.x], 1);");
  CHECK(results[0] == 62);
  CHECK(results[31] == 32);
  CHECK(results[32] == 30);
}

TEST_CASE("the stand-in stops what a GPU would", "[cuda][stand-in]") {
  const auto runs = [](const char* body) { return survives([&] { run_kernel(body); }); };
  CHECK(runs("out[threadIdx.x] = 1;"));
  CHECK_FALSE(runs("out[threadIdx.x + 1] = 1;"));
  CHECK_FALSE(runs("struct alignas(16) Pair { double a, b; }; *(Pair*)(out + 1) = {1, 2};"));
  CHECK_FALSE(runs("if (threadIdx.x < 32) __syncthreads();"));
  CHECK(runs("if (threadIdx.x < 32) __shfl_down_sync(~0U, 1.0, 1);"));
  CHECK_FALSE(runs("if (threadIdx.x < 16) __shfl_down_sync(~0U, 1.0, 1);"));
  const gridjit::Array memory =
      gridjit::Array::empty({8}, gridjit::DType::Float64, gridjit::Order::C, "cuda");
  CHECK_FALSE(survives([&] { *static_cast<volatile double*>(memory.data()) = 1; }));
  CUdeviceptr address = 0;
  CHECK(DRIVER_FUNCTION(cuMemAlloc)(&address, 8) == CUDA_ERROR_INVALID_CONTEXT);
}

TEST_CASE("a shuffle shows the races that the fixed order hides", "[cuda][stand-in]") {
  const char* given = std::getenv("STAND_IN_SEED");
  const std::string before = given == nullptr ? "0" : given;
  const auto seeds_that_fail = [](int first, int last, const std::string& body, unsigned blocks) {
    int failures = 0;
    for (int seed = first; seed <= last; ++seed) {
      ::setenv("STAND_IN_SEED", std::to_string(seed).c_str(), 1);
      failures += std::ranges::count(run_kernel(body, blocks), 7.0) == 64 ? 0 : 1;
    }
    return failures;
  };
  const auto broadcast = [](const std::string& barrier) {
    return "extern __shared__ double shared[]; if (threadIdx.x == 63) shared[0] = 7;" + barrier +
           "out[threadIdx.x] = shared[0];";
  };
  CHECK(seeds_that_fail(0, 20, broadcast("__syncthreads();"), 1) == 0);
  CHECK(seeds_that_fail(0, 0, broadcast(""), 1) == 0);
  CHECK(seeds_that_fail(1, 20, broadcast(""), 1) >= 15);
  const std::string between_blocks = "out[threadIdx.x] = blockIdx.x;";
  CHECK(seeds_that_fail(0, 0, between_blocks, 8) == 0);
  CHECK(seeds_that_fail(1, 20, between_blocks, 8) >= 10);
  ::setenv("STAND_IN_SEED", before.c_str(), 1);
}
