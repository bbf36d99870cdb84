#include "reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gridjit::console {
namespace {

void print_row(std::string_view label, std::string_view text) {
  fmt::print("{:<9}{}\n", label, text);
}

}  // namespace

void print_info(const Engine& engine) {
  const CpuInfo cpu = cpu_info();
  print_row("gridjit", version());
  print_row("cpu", fmt::format("{}, threads: {}, target: {} (of {}), {}", cpu.name, cpu.threads,
                               engine.cpu_target(), fmt::join(cpu_targets(), ", "), cpu.compiler));
  const CudaInfo cuda = cuda_info();
  print_row("cuda", cuda.problem.empty() ? "usable" : "not usable: " + cuda.problem);
  if (!cuda.driver.empty()) print_row("driver", "for CUDA " + cuda.driver);
  for (std::size_t i = 0; i < cuda.gpus.size(); ++i) {
    const GpuInfo& gpu = cuda.gpus[i];
    print_row(fmt::format("cuda:{}", i),
              fmt::format("{}, {}, {:.1f} GB{}", gpu.name, gpu.arch,
                          static_cast<double>(gpu.memory_bytes) / 1e9,
                          gpu.problem.empty() ? "" : "; not usable: " + gpu.problem));
  }
  if (cuda.compilers.empty()) print_row("nvrtc", "none found");
  for (const std::string& compiler : cuda.compilers) print_row("nvrtc", compiler);
  print_cache(engine);
}

void print_cache(const Engine& engine) {
  const CacheUsage usage = engine.cache_usage();
  if (usage.directory.empty()) {
    print_row("cache", "off: neither GRIDJIT_CACHE_DIR, XDG_CACHE_HOME nor HOME is set");
    return;
  }
  print_row(
      "cache",
      fmt::format("{}, kernels: {}, {:.1f} of {:.0f} MB{}", usage.directory, usage.entries,
                  static_cast<double>(usage.bytes) / 1e6, static_cast<double>(usage.capacity) / 1e6,
                  usage.problem.empty() ? "" : "; not used, since " + usage.problem));
}

std::string describe_function(const FunctionInfo& function) {
  const std::string aliases =
      fmt::to_string(fmt::join(function.names.begin() + 1, function.names.end(), ", "));
  return fmt::format("{:<21} {}{}",
                     fmt::format("{}({})", function.names.front(), function.parameters),
                     function.summary, aliases.empty() ? "" : "; also " + aliases);
}

void print_functions() {
  for (const FunctionInfo& function : functions()) fmt::print("{}\n", describe_function(function));
}

}  // namespace gridjit::console
