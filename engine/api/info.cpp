#include <gridjit/error.hpp>
#include <gridjit/info.hpp>

#include <fmt/core.h>

#include "engine/api/targets.hpp"
#include "engine/ir/functions.hpp"
#include "runtime/cuda_pool.hpp"
#include "runtime/llvm_compiler.hpp"
#include "runtime/nvrtc.hpp"
#include "runtime/nvrtc_search.hpp"
#include "runtime/threads.hpp"

namespace gridjit {

std::string version() { return GRIDJIT_VERSION; }

std::vector<std::string> cpu_targets() {
  std::vector<std::string> names;
  for (const runtime::CpuTarget& target : runtime::all_cpu_targets()) {
    if (target.runs_here()) names.emplace_back(target.name);
  }
  names.emplace_back(api::kInterpreter);
  return names;
}

CpuInfo cpu_info() {
  return {runtime::host_cpu_name(), runtime::usable_threads(0), runtime::llvm_version()};
}

CudaInfo cuda_info() {
  CudaInfo info;
  const runtime::CudaDriver& driver = runtime::CudaDriver::instance();
  if (driver.version != 0)
    info.driver = fmt::format("{}.{}", driver.version / 1000, driver.version % 1000 / 10);
  for (const runtime::Nvrtc* nvrtc : runtime::Nvrtc::all())
    info.compilers.push_back(nvrtc->description());
  for (int ordinal = 0; ordinal < driver.device_count; ++ordinal) {
    GpuInfo& gpu = info.gpus.emplace_back();
    try {
      const runtime::CudaDevice& device = runtime::CudaDevice::get(ordinal);
      gpu = {device.name, fmt::format("sm_{}", device.arch), device.memory_bytes,
             api::gpu_problem(ordinal)};
    } catch (const Error& error) {
      gpu.problem = error.what();
    }
  }
  info.problem = info.gpus.empty() ? driver.problem : info.gpus.front().problem;
  return info;
}

void add_nvrtc_folder(const std::string& folder) { runtime::add_nvrtc_folder(folder); }

void release_gpu_memory() { runtime::CudaPool::release_all(); }

std::vector<FunctionInfo> functions() {
  std::vector<FunctionInfo> all;
  for (const ir::Function& function : ir::function_table()) {
    const std::vector<std::string_view> names = ir::words(function.names);
    all.push_back({{names.begin(), names.end()},
                   std::string(function.parameters),
                   std::string(function.summary),
                   function.can_reduce()});
  }
  return all;
}

}  // namespace gridjit
