#include "engine/backends/cuda/backend.hpp"

#include <charconv>
#include <map>

#include <fmt/core.h>

#include <gridjit/info.hpp>

#include "engine/backends/cuda/emit_source.hpp"
#include "engine/backends/cuda/executable.hpp"
#include "engine/backends/cuda/reduction_grid.hpp"
#include "frontend/unicode.hpp"
#include "runtime/cuda_pool.hpp"
#include "runtime/nvrtc.hpp"
#include "runtime/nvrtc_search.hpp"

namespace gridjit::cuda {
namespace {

using backends::counted;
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

std::string describe_launches(const backends::PlanText& plan, const runtime::GpuSpeed& gpu) {
  const step::Step& step = plan.step;
  const Layout layout = plan_layout(step, plan.work);
  const Placement placement = place_nodes(step, layout);
  std::size_t launches = 0;
  LaunchGrid grid;
  ReductionGrid folding;
  for_each_launch(step, layout, plan.work, {step, placement, plan.work, gpu},
                  [&](const step::Work& part) {
                    if (step.folds()) {
                      folding = choose_reduction_grid(step, layout, part, gpu.multiprocessors);
                    } else if (launches == 0) {
                      grid = choose_launch_grid(step, layout, placement, part, gpu.multiprocessors);
                    }
                    launches += folding.chunks > 1 ? 2 : 1;
                  });
  std::string text = fmt::format("cuda: {} launch{}", launches, launches == 1 ? "" : "es");
  const std::string rows = plan.operations(placement.rows.nodes);
  const std::string columns = plan.operations(placement.columns.nodes);
  if (step.folds()) {
    text += fmt::format("; each result takes {} in each of {}\n  per result: {}\n",
                        counted(folding.term_lanes, "thread"), counted(folding.chunks, "block"),
                        columns);
    if (reduced_sweep(step, layout))
      text += fmt::format("  per sweep of {}: {}\n", counted(folding.sweep, "term"), rows);
    return text + fmt::format("  per term: {}\n", plan.operations(placement.points));
  }
  const std::size_t store_bytes =
      dtype_size(step.output_dtype()) * (grid.lane_pitch == 1 ? placement.lanes : 1);
  text += fmt::format(" of {} of {} threads; a thread takes {} of {}, in stores of {}\n",
                      counted(grid.blocks, "block"), launch_shape().threads,
                      counted(grid.rows_per_block / grid.rows_per_step, "step"),
                      counted(placement.lanes, "point"), counted(store_bytes, "byte"));
  if (step.rank > 1) {
    text += fmt::format("  per {}, in shared memory: {}\n  per thread, in registers: {}\n",
                        plan.index_names[layout.order.front()], rows, columns);
  }
  return text + fmt::format("  per point: {}\n", plan.operations(placement.points));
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
    return make_executable(step, plan_layout(step, work), CudaDevice::get(device.index()),
                           *toolchain.modules);
  }

  [[nodiscard]] bool has_listing(Listing listing) const override {
    return listing == Listing::Cuda || listing == Listing::Ptx || listing == Listing::Resources;
  }
  [[nodiscard]] bool has_arch(std::string_view arch) const override {
    return arch.starts_with(kArchPrefix);
  }
  [[nodiscard]] std::string list(Listing listing, const step::Step& step, const step::Work& work,
                                 const Toolchain& /*toolchain*/,
                                 std::string_view arch) const override {
    const int gpu_arch = gpu_to_list(arch).arch;
    const Layout layout = plan_layout(step, work);
    std::string source = emit_source(step, layout, place_nodes(step, layout)).text;
    if (listing == Listing::Cuda) return source;
    return Nvrtc::choose(gpu_arch, std::nullopt)
        .compile(source, gpu_arch,
                 listing == Listing::Ptx ? Nvrtc::Output::Ptx : Nvrtc::Output::Report,
                 step.allows_fma);
  }
  [[nodiscard]] std::string describe(const backends::PlanText& plan, const Toolchain& /*toolchain*/,
                                     std::string_view arch) const override {
    return describe_launches(plan, gpu_to_list(arch).speed);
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
