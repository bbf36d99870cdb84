#include "hand_kernel.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/core.h>
#include <nvrtc.h>

#include <gridjit/info.hpp>

#include "tests/support/driver.hpp"

#define CALL_NVRTC(name, ...) \
  support::check(             \
      support::loaded_function<decltype(name)>(nvrtc_file().c_str(), #name)(__VA_ARGS__), #name)

namespace bench {
namespace {

constexpr unsigned kThreads = 256;
constexpr std::size_t kMostArrays = 8;

std::string nvrtc_file() {
  const bool has_13 = ::dlopen("libnvrtc.so.13", RTLD_NOW | RTLD_NOLOAD) != nullptr;
  return has_13 ? "libnvrtc.so.13" : "libnvrtc.so.12";
}

std::string compile(const std::string& source) {
  const std::string arch = "--gpu-architecture=" + gridjit::cuda_info().gpus.at(0).arch;
  std::vector options{arch.c_str()};
  // NVRTC's cache reaches into private parts of the driver, which the stand-in lacks.
  if (nvrtc_file().ends_with("13")) options.push_back("--no-cache");
  nvrtcProgram program = nullptr;
  std::size_t size = 0;
  CALL_NVRTC(nvrtcCreateProgram, &program, source.c_str(), "peer.cu", 0, nullptr, nullptr);
  CALL_NVRTC(nvrtcCompileProgram, program, static_cast<int>(options.size()), options.data());
  CALL_NVRTC(nvrtcGetCUBINSize, program, &size);
  std::string image(size, '\0');
  CALL_NVRTC(nvrtcGetCUBIN, program, image.data());
  CALL_NVRTC(nvrtcDestroyProgram, &program);
  return image;
}

}  // namespace

HandKernel::HandKernel(const std::string& declarations, const std::string& body,
                       std::int64_t threads)
    : unload_(DRIVER_FUNCTION(cuModuleUnload)),
      launch_(DRIVER_FUNCTION(cuLaunchKernel)),
      blocks_(static_cast<unsigned>((threads + kThreads - 1) / kThreads)) {
  const std::string name = fmt::format("peer_{:x}", std::hash<std::string>{}(declarations + body));
  const std::string source = fmt::format(
      "{}\nstruct Arrays {{ void* __restrict__ at[{}]; }};\n"
      "extern \"C\" __global__ void {}(const Arrays given) {{\n"
      "  const auto& arrays = given.at;\n"
      "  const unsigned i = blockIdx.x * {} + threadIdx.x;\n"
      "  if (i >= {}U) return;\n{}\n}}\n",
      declarations, kMostArrays, name, kThreads, threads, body);
  // The stand-in driver runs a kernel from its source.
  if (const char* folder = std::getenv("GRIDJIT_DUMP_DIR")) {
    std::filesystem::create_directories(folder);
    std::ofstream(std::filesystem::path(folder) / (name + ".cu")) << source;
  }
  CALL_DRIVER(cuModuleLoadData, &module_, compile(source).c_str());
  CALL_DRIVER(cuModuleGetFunction, &function_, module_, name.c_str());
}

HandKernel::~HandKernel() { unload_(module_); }

void HandKernel::launch(std::vector<void*> arrays) const {
  arrays.resize(kMostArrays);
  void* parameter = static_cast<void*>(arrays.data());
  support::check(launch_(function_, blocks_, 1, 1, kThreads, 1, 1, 0, nullptr, &parameter, nullptr),
                 "cuLaunchKernel");
}

}  // namespace bench
