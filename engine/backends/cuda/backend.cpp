#include "engine/backends/cuda/backend.hpp"

#include <charconv>
#include <map>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <gridjit/info.hpp>

#include "engine/backends/cuda/describe.hpp"
#include "engine/backends/cuda/emit_source.hpp"
#include "engine/backends/cuda/executable.hpp"
#include "engine/backends/cuda/launch_grid.hpp"
#include "engine/backends/cuda/sequels.hpp"
#include "engine/step/slabs.hpp"
#include "frontend/unicode.hpp"
#include "runtime/cuda_pool.hpp"
#include "runtime/nvrtc.hpp"

namespace gridjit::cuda {
namespace {

using backends::Toolchain;
using runtime::CudaDevice;
using runtime::Nvrtc;

// These are assumptions, which no GPU has checked.
constexpr double kGpuStartSeconds = 0.5;
constexpr double kShareOfGpuPeak = 0.5;
constexpr double kBusBytesPerSecond = 1e10;
/// For modules, their stacks, and the temporaries of reductions.
constexpr double kSpareGpuBytes = 256 << 20;

constexpr std::string_view kArchPrefix = "sm_";

std::string gpu_problem(int ordinal) {
  try {
    const CudaDevice& device = CudaDevice::get(ordinal);
    Nvrtc::choose(device.arch, device.driver.version);
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

/// A busy card in exclusive mode grants no context, and neither does a driver after a fork.
bool can_hold(int ordinal, double bytes) {
  try {
    return gpu_problem(ordinal).empty() &&
           bytes <=
               static_cast<double>(runtime::CudaPool::of(CudaDevice::get(ordinal)).free_bytes());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Argument) throw;
    return false;
  }
}

/// By their seconds of arithmetic. A caller who has made one current has chosen among them.
std::multimap<double, int> ranked_gpus(const step::Operations& operations) {
  const runtime::CudaDriver& driver = runtime::CudaDriver::instance();
  std::multimap<double, int> ranked;
  const std::optional<int> current = driver.current_ordinal();
  for (int ordinal = 0; driver.problem.empty() && ordinal < driver.device_count; ++ordinal) {
    if (current && ordinal != *current) continue;
    try {
      const runtime::GpuSpeed& speed = CudaDevice::get(ordinal).speed;
      ranked.emplace(speed.seconds_for(operations.singles, operations.doubles) / kShareOfGpuPeak,
                     ordinal);
    } catch (const Error&) {
      continue;  // A card that cannot describe itself is no candidate.
    }
  }
  return ranked;
}

/// Listings are for the current GPU. With none, or for a named architecture, plans are for an H100.
struct ListedGpu {
  int arch = 90;
  runtime::GpuSpeed speed{};
};

ListedGpu gpu_to_list(std::string_view arch) {
  ListedGpu gpu;
  if (arch.empty()) {
    const int current = Device::cuda().index();
    if (!gpu_problem(current).empty()) return gpu;
    return {CudaDevice::get(current).arch, CudaDevice::get(current).speed};
  }
  if (arch.starts_with(kArchPrefix)) {
    const auto [stop, error] =
        std::from_chars(arch.begin() + kArchPrefix.size(), arch.end(), gpu.arch);
    if (error == std::errc() && stop == arch.end()) return gpu;
  }
  throw Error(ErrorKind::Argument,
              fmt::format("'{}' is no GPU architecture; they are written like sm_90",
                          frontend::abridged(arch)));
}

class CudaBackend : public backends::Backend {
 public:
  [[nodiscard]] bool has_streams() const override { return true; }
  [[nodiscard]] const backends::DeviceMemory& memory(Device device) const override {
    return gpu_memory(device.index());
  }
  [[nodiscard]] std::string problem(Device device) const override {
    return gpu_problem(device.index());
  }

  [[nodiscard]] std::optional<Device> default_device() const override {
    const Device current = Device::cuda().resolved();
    return can_hold(current.index(), 0) ? std::optional(current) : std::nullopt;
  }

  /// A GPU is charged for starting (its context and NVRTC), for its arithmetic at its own rates in
  /// single and double precision, and for copying the results to the host. A job that is done
  /// elsewhere before a GPU could start does not open the driver.
  [[nodiscard]] std::optional<backends::Bid> bid(const backends::Demand& demand,
                                                 double to_beat) const override {
    const double overhead = kGpuStartSeconds + demand.result_bytes / kBusBytesPerSecond;
    if (to_beat <= overhead) return std::nullopt;
    for (const auto& [seconds, ordinal] : ranked_gpus(demand.operations)) {
      if (overhead + seconds < to_beat && can_hold(ordinal, demand.held_bytes + kSpareGpuBytes))
        return backends::Bid{Device::cuda(ordinal), overhead + seconds};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string_view objection_to(const NativeFunction& function) const override {
    return function.cuda_source.empty() ? "no CUDA source, so it cannot run on a GPU" : "";
  }
  [[nodiscard]] bool compiles_natives() const override { return true; }

  [[nodiscard]] std::unique_ptr<step::Executable> compile(
      const step::Step& step, const step::Work& work, Device device,
      const Toolchain& toolchain) const override {
    const CudaDevice& gpu = CudaDevice::get(device.index());
    const auto compile = [&step, &gpu, modules = toolchain.modules](const step::Work& terms) {
      return make_executable(step, plan_layout(step, terms), gpu, modules);
    };
    if (step.sequel.folds.empty()) return compile(work);
    return make_sequel(step, work, gpu, compile, [&](const KernelSource& source) {
      return load_kernel(source, false, gpu, *toolchain.modules);
    });
  }

  [[nodiscard]] bool has_listing(Listing listing) const override {
    return listing == Listing::Cuda || listing == Listing::Ptx || listing == Listing::Resources;
  }
  [[nodiscard]] bool has_arch(std::string_view arch) const override {
    return arch.starts_with(kArchPrefix);
  }
  [[nodiscard]] std::string list(Listing listing, const backends::PlanText& plan,
                                 const Toolchain& /*toolchain*/,
                                 std::string_view arch) const override {
    const ListedGpu gpu = gpu_to_list(arch);
    const step::Step& step = plan.step;
    const step::Work work =
        step.scatters() ? step::first_terms(step, plan.work, points_to_scatter(step)) : plan.work;
    const Layout layout = plan_layout(step, work);
    const Placement placement = place_nodes(step, layout);
    if (listing == Listing::Plan) {
      return describe_launches({step, work, plan.order, plan.index_names, plan.load_names}, layout,
                               placement, gpu.speed);
    }
    const auto show = [&](const KernelSource& source, bool allows_fma) {
      if (listing == Listing::Cuda) return source.text;
      const auto output = listing == Listing::Ptx ? Nvrtc::Output::Ptx : Nvrtc::Output::Report;
      return Nvrtc::choose(gpu.arch, std::nullopt)
          .compile(source.text, gpu.arch, output, allows_fma);
    };
    std::string text = show(emit_source(step, layout, placement), step.allows_fma);
    for (const step::Sink& sink : step.sequel.folds)
      text += "\n" + show(emit_sequel(step.sequel.kind, sink.fold()), false);
    return text;
  }
};

}  // namespace

const backends::Backend& backend() {
  static const auto* const kept = new CudaBackend;  // A host may call gridjit as it exits.
  return *kept;
}

}  // namespace gridjit::cuda

// The public functions that concern CUDA alone.
namespace gridjit {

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
             cuda::gpu_problem(ordinal)};
    } catch (const Error& error) {
      gpu.problem = error.what();
    }
  }
  info.problem = info.gpus.empty() ? driver.problem : info.gpus.front().problem;
  return info;
}

void add_nvrtc_folder(const std::string& folder) { runtime::add_nvrtc_folder(folder); }

void release_gpu_memory() { runtime::CudaPool::release_all(); }

}  // namespace gridjit
