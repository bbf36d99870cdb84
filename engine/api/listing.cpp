#include "engine/api/listing.hpp"

#include <charconv>

#include <gridjit/info.hpp>

#include "engine/api/refuse.hpp"
#include "engine/api/targets.hpp"
#include "engine/backends/cpu/emit_module.hpp"
#include "engine/backends/cuda/emit_source.hpp"
#include "engine/run/describe.hpp"
#include "runtime/cuda_device.hpp"
#include "runtime/nvrtc.hpp"

namespace gridjit::api {
namespace {

using runtime::Nvrtc;

constexpr std::string_view kGpuPrefix = "sm_";

/// Listings are for the current GPU. With none, or for a named architecture, plans are for an H100.
struct Gpu {
  int arch = 90;
  runtime::GpuSpeed speed{};
};

Gpu gpu_for(std::string_view arch) {
  Gpu gpu;
  if (arch.empty()) {
    const int current = Device::cuda().index();
    if (!gpu_problem(current).empty()) return gpu;
    const runtime::CudaDevice& device = runtime::CudaDevice::get(current);
    return {device.arch, device.speed};
  }
  if (arch.starts_with(kGpuPrefix)) {
    const auto [stop, error] =
        std::from_chars(arch.begin() + kGpuPrefix.size(), arch.end(), gpu.arch);
    if (error == std::errc() && stop == arch.end()) return gpu;
  }
  refuse("{} is no GPU architecture; they are written like sm_90", in_quotes(arch));
}

const runtime::CpuTarget& cpu_for(std::string_view arch, const run::Toolchain& toolchain) {
  if (!arch.empty()) return find_cpu_target(arch);
  return toolchain.cpu_target != nullptr ? *toolchain.cpu_target
                                         : find_cpu_target(cpu_targets().front());
}

std::string list_code(Listing listing, const step::Step& step, const step::Layout& layout,
                      const run::Toolchain& toolchain, std::string_view arch) {
  if (listing == Listing::Llvm || listing == Listing::Assembly) {
    return cpu::emit_module(
        cpu::KernelSpec(step, cpu_for(arch, toolchain), layout),
        listing == Listing::Llvm ? runtime::CodeFormat::Source : runtime::CodeFormat::Assembly);
  }
  const int gpu_arch = gpu_for(arch).arch;
  std::string source = cuda::emit_source(step, layout, cuda::place_nodes(step, layout)).text;
  if (listing == Listing::Cuda) return source;
  return Nvrtc::choose(gpu_arch, std::nullopt)
      .compile(source, gpu_arch,
               listing == Listing::Ptx ? Nvrtc::Output::Ptx : Nvrtc::Output::Report,
               step.allows_fma);
}

}  // namespace

std::string make_listing(Listing listing, const Call& call, const run::Toolchain& toolchain,
                         std::string_view arch) {
  const bool is_for_cpu = listing == Listing::Llvm || listing == Listing::Assembly;
  if (listing != Listing::Plan && !is_for_cpu) call.require_natives_on(Device::cuda(0));
  std::string text;
  call.outline(Device::cuda(0), [&](std::size_t task, const step::Work& work) {
    const step::Step& step = call.passes().tasks[task].step;
    const step::Layout layout = step::choose_layout(step, work);
    if (!text.empty()) text += "\n";
    if (listing != Listing::Plan) {
      text +=
          list_code(listing, step, is_for_cpu ? layout : step::with_long_sweep(layout, step, work),
                    toolchain, arch);
      return;
    }
    const bool names_gpu = arch.starts_with(kGpuPrefix);
    const cpu::KernelSpec spec(step, cpu_for(names_gpu ? "" : arch, toolchain), layout);
    text += run::describe(call.program(), call.passes(), call.ranges(), task, work,
                          {spec.target.name, spec.lanes, gpu_for(names_gpu ? arch : "").speed});
  });
  return text.empty() ? "there are no points to compute\n" : text;
}

}  // namespace gridjit::api
