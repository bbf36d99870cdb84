#include "engine/backends/cuda/executable.hpp"

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "engine/backends/cuda/arguments.hpp"
#include "engine/backends/cuda/box_list.hpp"
#include "runtime/digest.hpp"
#include "runtime/files.hpp"
#include "runtime/nvrtc.hpp"

namespace gridjit::cuda {
namespace {

using runtime::CudaDevice;
using runtime::CudaModule;
using runtime::Nvrtc;

/// The coordinates of axes that are not uniform, on the device. Boxes that share an axis share
/// them.
class AxisCopies {
 public:
  AxisCopies(runtime::CudaPool& pool, void* stream) : pool_(pool), stream_(stream) {}

  /// Where `part` starts, in a copy that has all of `interval`.
  const double* of(const step::Interval& interval, const step::Interval& part) {
    // One copy of the whole axis serves every region, unless most of it might never be read.
    constexpr std::int64_t kMostKeptWhole = 1 << 20;
    const AxisDefinition& axis = *interval.axis;
    const bool is_whole = axis.length <= kMostKeptWhole;
    const std::int64_t first = is_whole ? 0 : interval.first;
    const std::int64_t count = is_whole ? axis.length : interval.extent;
    const std::string& digest = axis.table->digest();
    const std::string label = is_whole ? digest : fmt::format("{} {} {}", digest, first, count);
    std::shared_ptr<const void>& copy = copies_[label];
    if (copy == nullptr) {
      copy = pool_.constant(
          label, static_cast<std::size_t>(count) * sizeof(double),
          [&] { return axis.table->data() + first; }, stream_);
    }
    return static_cast<const double*>(copy.get()) + (part.first - first);
  }

 private:
  runtime::CudaPool& pool_;
  void* stream_;
  std::map<std::string, std::shared_ptr<const void>> copies_;
};

struct KernelLaunch {
  runtime::LaunchSize size;
  std::vector<std::byte> arguments;
};

/// What does one part of a box.
struct PartLaunches {
  std::optional<KernelLaunch> first{};  ///< Of a reduction, it leaves its totals in `chunks`.
  std::shared_ptr<void> chunks{};
  KernelLaunch last{};
};

class CudaExecutable : public step::Executable {
 public:
  CudaExecutable(const step::Step& step, Layout layout, const CudaDevice& device,
                 std::shared_ptr<runtime::ModuleCache> modules)
      : step_(step),
        layout_(std::move(layout)),
        placement_(place_nodes(step, layout_)),
        device_(device),
        pool_(runtime::CudaPool::of(device)),
        modules_(std::move(modules)),
        kernel_(load(Boxes::One)) {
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
    AxisCopies copies(pool_, work.stream);
    for_each_launch(step_, layout_, placement_, work, times, [&](const step::Work& part) {
      PartLaunches launches = plan_launches(work, part, copies, 1);
      if (launches.first) queue(*launches.first, work.stream);
      queue(launches.last, work.stream);
      wait_if_due(work, times.seconds(part));
      work.advance(static_cast<double>(part.points()));
    });
  }

  /// The boxes go in lists, each as long as the launch of one large box may be.
  void run_all(std::span<const step::Work* const> works) const override {
    if (works.size() == 1) return run(*works.front());
    const CudaModule& kernel = kernel_of_lists();
    const CudaDevice::Scope scope(device_);
    void* const stream = works.front()->stream;
    AxisCopies copies(pool_, stream);
    BoxList first;
    BoxList last;
    std::vector<std::pair<const step::Work*, std::shared_ptr<void>>> listed;
    double seconds = 0;
    const auto launch_lists = [&] {
      first.launch(kernel, device_, stream);
      last.launch(kernel, device_, stream);
      wait_if_due(*works.front(), std::exchange(seconds, 0));
      for (const auto& [work, chunks] : std::exchange(listed, {}))
        work->advance(static_cast<double>(work->points()));
    };
    for (const step::Work* work : works) {
      const LaunchTimes times(step_, placement_, *work, device_.speed);
      if (!is_one_part(step_, layout_, placement_, *work, times)) {
        run(*work);
        continue;
      }
      const PartLaunches own = plan_launches(*work, *work, copies, works.size());
      if (LaunchTimes::is_full(seconds) || !last.has_room_for(own.last.size) ||
          (own.first && !first.has_room_for(own.first->size)))
        launch_lists();
      if (own.first) first.add(own.first->size, own.first->arguments);
      last.add(own.last.size, own.last.arguments);
      listed.emplace_back(work, own.chunks);
      seconds += times.seconds(*work);
    }
    launch_lists();
  }

 private:
  [[nodiscard]] std::shared_ptr<const CudaModule> load(Boxes boxes) const {
    return load_kernel(emit_source(step_, layout_, placement_, boxes), step_.allows_fma, device_,
                       *modules_);
  }

  [[nodiscard]] const CudaModule& kernel_of_lists() const {
    const std::unique_lock lock = runtime::lock_unless_stopped(mutex_);
    if (kernel_of_lists_ == nullptr) kernel_of_lists_ = load(Boxes::List);
    return *kernel_of_lists_;
  }

  void wait_if_due(const step::Work& work, double seconds) const {
    using Waits = step::Work::Waits;
    if (work.waits == Waits::AfterEach ||
        (work.waits == Waits::AfterLong && LaunchTimes::hides_a_wait(seconds)))
      device_.synchronize(work.stream);
  }

  void queue(KernelLaunch& launch, void* stream) const {
    std::vector<std::byte>& bytes = launch.arguments;
    if (!passes_by_pointer(step_, placement_))
      return kernel_->launch(launch.size, bytes.data(), stream);
    const std::shared_ptr<const void> copy = pool_.constant(
        runtime::digest({reinterpret_cast<const char*>(bytes.data()), bytes.size()}), bytes.size(),
        [&] { return bytes.data(); }, stream);
    const void* on_device = copy.get();
    kernel_->launch(launch.size, static_cast<void*>(&on_device), stream);
  }

  /// `part` of `whole` shares the card with the others of so many `boxes`. A reduction is planned
  /// as if it did not, since its chunks decide its last bits.
  [[nodiscard]] PartLaunches plan_launches(const step::Work& whole, const step::Work& part,
                                           AxisCopies& copies, std::size_t boxes) const {
    std::vector<const void*> tables(step_.rank);
    for (std::size_t index = 0; index < step_.rank; ++index) {
      if (whole.box[index].axis->table != nullptr && ir::contains(coordinates_, index))
        tables[index] = copies.of(whole.box[index], part.box[index]);
    }
    const auto launch_of = [&](const auto& header, std::uint32_t blocks,
                               std::size_t shared_values) {
      return KernelLaunch{{blocks, block_threads(placement_),
                           static_cast<unsigned>(shared_values * sizeof(double))},
                          pack_arguments(std::as_bytes(std::span(&header, 1)), step_, layout_,
                                         placement_, part, tables)};
    };
    PartLaunches made;
    const auto add_chunks = [&]<class Grid>(const Grid& grid, std::size_t shared_values) {
      made.chunks = pool_.temporary(
          sizeof(double) * step_.outputs.size() * grid.chunks * grid.points, part.stream);
      made.first = launch_of(Header<Grid>{.grid = grid, .to_chunks = made.chunks.get()},
                             grid.blocks(), shared_values);
      return made.chunks.get();
    };
    const int multiprocessors = device_.speed.multiprocessors;
    const std::int64_t accumulates = part.output.accumulates ? 1 : 0;
    if (const std::optional<Tiling>& tiling = placement_.tiling) {
      Header<TileGrid> last{.grid = choose_tile_grid(step_, *tiling, part, multiprocessors),
                            .accumulates = accumulates};
      if (last.grid.chunks == 1) {
        made.last = launch_of(last, last.grid.blocks(), tiling->shared_values());
      } else {
        last.from_chunks = add_chunks(last.grid, tiling->shared_values());
        made.last = launch_of(last, (last.grid.points - 1) / kTileThreads + 1, 0);
      }
    } else if (step_.folds()) {
      // A thread has two values in each place where warps meet.
      const std::size_t shared_values =
          2 * std::min<std::size_t>(step_.sinks.size(), 2) * launch_shape().threads;
      Header<ReductionGrid> last{
          .grid = choose_reduction_grid(step_, layout_, part, multiprocessors),
          .accumulates = accumulates};
      if (last.grid.chunks > 1) {
        last.from_chunks = add_chunks(last.grid, shared_values);
        last.grid = grid_for_chunks(last.grid);
      }
      made.last = launch_of(last, last.grid.blocks(), shared_values);
    } else {
      const auto share = static_cast<int>(static_cast<std::size_t>(multiprocessors) / boxes);
      const LaunchGrid grid =
          choose_launch_grid(step_, layout_, placement_, part, std::max(share, 1));
      made.last = launch_of(grid, grid.blocks, placement_.rows.kept.size() * grid.rows_per_block);
    }
    return made;
  }

  const step::Step& step_;
  Layout layout_;
  Placement placement_;
  const CudaDevice& device_;
  runtime::CudaPool& pool_;
  std::shared_ptr<runtime::ModuleCache> modules_;
  std::shared_ptr<const CudaModule> kernel_;
  ir::IndexSet coordinates_ = 0;  ///< The axes whose coordinates the kernel reads.
  mutable runtime::CompileMutex mutex_;
  mutable std::shared_ptr<const CudaModule> kernel_of_lists_;  ///< Null until a list needs it.
};

}  // namespace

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

std::unique_ptr<step::Executable> make_executable(const step::Step& step, Layout layout,
                                                  const CudaDevice& device,
                                                  std::shared_ptr<runtime::ModuleCache> modules) {
  return std::make_unique<CudaExecutable>(step, std::move(layout), device, std::move(modules));
}

}  // namespace gridjit::cuda
