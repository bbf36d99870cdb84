#include "engine/backends/cuda/backend.hpp"

#include <charconv>
#include <map>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <gridjit/info.hpp>

#include "engine/backends/cuda/arguments.hpp"
#include "engine/backends/cuda/describe.hpp"
#include "engine/backends/cuda/emit_source.hpp"
#include "engine/backends/cuda/launch_grid.hpp"
#include "engine/backends/cuda/sequels.hpp"
#include "engine/step/slabs.hpp"
#include "frontend/unicode.hpp"
#include "runtime/cuda_pool.hpp"
#include "runtime/digest.hpp"
#include "runtime/files.hpp"
#include "runtime/nvrtc.hpp"

namespace gridjit::cuda {
namespace {

using backends::Toolchain;
using runtime::CudaDevice;
using runtime::CudaModule;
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

std::shared_ptr<const CudaModule> load_kernel(const KernelSource& source, bool allows_fma,
                                              const CudaDevice& device,
                                              runtime::ModuleCache& modules) {
  const Nvrtc& nvrtc = Nvrtc::choose(device.arch, device.driver.version);
  const std::string identity =
      fmt::format("{} sm_{}\n{}", nvrtc.description(), device.arch, source.text);
  const auto compile = [&] {
    return nvrtc.compile(source.text, device.arch, Nvrtc::Output::Image, allows_fma);
  };
  const auto load = [&](const std::string& image) {
    if (const std::filesystem::path folder = runtime::dump_directory(); !folder.empty()) {
      runtime::dump(folder, source.name + ".cu", source.text);
    }
    return std::make_unique<CudaModule>(device, image, source.name);
  };
  return modules.get<CudaModule>({identity, std::to_string(device.ordinal), compile}, load);
}

class CudaExecutable : public step::Executable {
 public:
  CudaExecutable(const step::Step& step, Layout layout, const CudaDevice& device,
                 runtime::ModuleCache& modules)
      : step_(step),
        layout_(std::move(layout)),
        placement_(place_nodes(step, layout_)),
        device_(device),
        pool_(runtime::CudaPool::of(device)) {
    module_ = load_kernel(emit_source(step, layout_, placement_), step.allows_fma, device, modules);
    for (const ir::NodeId id : step.graph.ids()) {
      if (step.graph[id].op == ir::Op::Coordinate) coordinates_ |= step.graph[id].indices;
    }
  }

  [[nodiscard]] bool suits(const step::Work& work) const override {
    return cuda::suits(layout_, step_, work);
  }

  void run(const step::Work& work) const override {
    const CudaDevice::Scope scope(device_);
    const LaunchTimes times(step_, placement_, work, device_.speed);
    std::vector<std::shared_ptr<const double>> kept(step_.rank);
    for (std::size_t index = 0; index < step_.rank; ++index) {
      if (work.box[index].axis->table != nullptr && ir::contains(coordinates_, index))
        kept[index] = table_of(work.box[index], work.stream);
    }
    std::vector<const void*> tables(step_.rank);
    for_each_launch(step_, layout_, placement_, work, times, [&](const step::Work& part) {
      using Waits = step::Work::Waits;
      for (std::size_t index = 0; index < step_.rank; ++index) {
        if (kept[index] != nullptr)
          tables[index] = kept[index].get() + (part.box[index].first - work.box[index].first);
      }
      launch(part, tables);
      if (work.waits == Waits::AfterEach ||
          (work.waits == Waits::AfterLong && times.hides_a_wait(part)))
        device_.synchronize(work.stream);
      work.advance(static_cast<double>(part.points()));
    });
  }

 private:
  /// The coordinates of the interval, on the device.
  [[nodiscard]] std::shared_ptr<const double> table_of(const step::Interval& interval,
                                                       void* stream) const {
    // One copy of the whole axis serves every region, unless most of it might never be read.
    constexpr std::int64_t kMostKeptWhole = 1 << 20;
    const AxisDefinition& axis = *interval.axis;
    const bool is_whole = axis.length <= kMostKeptWhole;
    const std::int64_t first = is_whole ? 0 : interval.first;
    const std::int64_t count = is_whole ? axis.length : interval.extent;
    const std::string& digest = axis.table->digest();
    const std::shared_ptr<const void> copy = pool_.constant(
        is_whole ? digest : fmt::format("{} {} {}", digest, first, count),
        static_cast<std::size_t>(count) * sizeof(double),
        [&] { return axis.table->data() + first; }, stream);
    return {copy, static_cast<const double*>(copy.get()) + (interval.first - first)};
  }

  void launch(const step::Work& work, std::span<const void* const> tables) const {
    std::vector<std::shared_ptr<const void>> held;
    const auto keep_on_device = [&](const std::vector<std::byte>& bytes) {
      const std::string label =
          runtime::digest({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
      held.push_back(
          pool_.constant(label, bytes.size(), [&] { return bytes.data(); }, work.stream));
      return held.back().get();
    };
    const auto queue = [&](const auto& header, std::uint32_t blocks, std::size_t shared_values) {
      std::vector<std::byte> arguments = pack_arguments(std::as_bytes(std::span(&header, 1)), step_,
                                                        layout_, placement_, work, tables);
      const void* on_device =
          passes_by_pointer(step_, placement_) ? keep_on_device(arguments) : nullptr;
      module_->launch({blocks, block_threads(placement_),
                       static_cast<unsigned>(shared_values * sizeof(double))},
                      on_device != nullptr ? static_cast<void*>(&on_device) : arguments.data(),
                      work.stream);
    };
    // It returns where the first of two launches leaves its totals.
    const auto queue_chunks = [&]<class Grid>(const Grid& grid, std::size_t shared_values) {
      const std::shared_ptr<void> memory = pool_.temporary(
          sizeof(double) * step_.outputs.size() * grid.chunks * grid.points, work.stream);
      held.push_back(memory);
      queue(Header<Grid>{.grid = grid, .to_chunks = memory.get()}, grid.blocks(), shared_values);
      return memory.get();
    };
    const int multiprocessors = device_.speed.multiprocessors;
    const std::int64_t accumulates = work.output.accumulates ? 1 : 0;
    if (const std::optional<Tiling>& tiling = placement_.tiling) {
      Header<TileGrid> last{.grid = choose_tile_grid(step_, *tiling, work, multiprocessors),
                            .accumulates = accumulates};
      if (last.grid.chunks == 1) {
        queue(last, last.grid.blocks(), tiling->shared_values());
      } else {
        last.from_chunks = queue_chunks(last.grid, tiling->shared_values());
        queue(last, (last.grid.points - 1) / kTileThreads + 1, 0);
      }
    } else if (step_.folds()) {
      // A thread has two values in each place where warps meet.
      const std::size_t shared_values =
          2 * std::min<std::size_t>(step_.sinks.size(), 2) * launch_shape().threads;
      Header<ReductionGrid> last{
          .grid = choose_reduction_grid(step_, layout_, work, multiprocessors),
          .accumulates = accumulates};
      if (last.grid.chunks > 1) {
        last.from_chunks = queue_chunks(last.grid, shared_values);
        last.grid = grid_for_chunks(last.grid);
      }
      queue(last, last.grid.blocks(), shared_values);
    } else {
      const LaunchGrid grid = choose_launch_grid(step_, layout_, placement_, work, multiprocessors);
      queue(grid, grid.blocks, placement_.rows.kept.size() * grid.rows_per_block);
    }
  }

  const step::Step& step_;
  Layout layout_;
  Placement placement_;
  const CudaDevice& device_;
  runtime::CudaPool& pool_;
  ir::IndexSet coordinates_ = 0;  ///< The axes whose coordinates the kernel reads.
  std::shared_ptr<const CudaModule> module_;
};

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
      return std::make_unique<CudaExecutable>(step, plan_layout(step, terms), gpu, *modules);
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
