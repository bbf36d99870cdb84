#include "engine/backends/cuda/executable.hpp"

#include <utility>
#include <vector>

#include <fmt/core.h>

#include "engine/backends/cuda/arguments.hpp"
#include "engine/backends/cuda/emit_source.hpp"
#include "engine/backends/cuda/launch_grid.hpp"
#include "runtime/cuda_module.hpp"
#include "runtime/digest.hpp"
#include "runtime/files.hpp"
#include "runtime/nvrtc.hpp"

namespace gridjit::cuda {
namespace {

using runtime::CudaDevice;
using runtime::CudaModule;
using runtime::Nvrtc;

class CudaExecutable : public step::Executable {
 public:
  CudaExecutable(const step::Step& step, Layout layout, const CudaDevice& device,
                 runtime::ModuleCache& modules)
      : step_(step),
        layout_(std::move(layout)),
        placement_(place_nodes(step, layout_)),
        device_(device),
        pool_(runtime::CudaPool::of(device)) {
    const KernelSource source = emit_source(step, layout_, placement_);
    const Nvrtc& nvrtc = Nvrtc::choose(device.arch, device.driver.version);
    const std::string identity =
        fmt::format("{} sm_{}\n{}", nvrtc.description(), device.arch, source.text);
    const auto compile = [&] {
      return nvrtc.compile(source.text, device.arch, Nvrtc::Output::Image, step.allows_fma);
    };
    const auto load = [&](const std::string& image) {
      if (const std::filesystem::path folder = runtime::dump_directory(); !folder.empty()) {
        runtime::dump(folder, source.name + ".cu", source.text);
      }
      return std::make_unique<CudaModule>(device, image, source.name);
    };
    module_ = modules.get<CudaModule>({identity, std::to_string(device.ordinal), compile}, load);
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
    for_each_launch(step_, layout_, work, times, [&](const step::Work& part) {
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
      std::vector<std::byte> arguments =
          pack_arguments(std::as_bytes(std::span(&header, 1)), layout_, placement_, work, tables);
      const void* on_device =
          passes_by_pointer(step_, placement_) ? keep_on_device(arguments) : nullptr;
      module_->launch(
          {blocks, launch_shape().threads, static_cast<unsigned>(shared_values * sizeof(double))},
          on_device != nullptr ? static_cast<void*>(&on_device) : arguments.data(), work.stream);
    };
    if (!step_.folds()) {
      const LaunchGrid grid =
          choose_launch_grid(step_, layout_, placement_, work, device_.speed.multiprocessors);
      queue(grid, grid.blocks, placement_.rows.kept.size() * grid.rows_per_block);
      return;
    }
    const std::size_t two_values_each = std::size_t{2} * launch_shape().threads;
    ReductionHeader last{choose_reduction_grid(step_, layout_, work, device_.speed.multiprocessors),
                         nullptr, nullptr, work.output.accumulates ? 1 : 0};
    if (const ReductionGrid first = last.grid; first.chunks > 1) {
      const std::shared_ptr<void> memory = pool_.temporary(
          sizeof(double) * step_.outputs.size() * first.chunks * first.points, work.stream);
      held.push_back(memory);
      void* const chunks = memory.get();
      queue(ReductionHeader{first, nullptr, chunks, 0}, first.blocks(), two_values_each);
      last.grid = grid_for_chunks(first);
      last.from_chunks = chunks;
    }
    queue(last, last.grid.blocks(), two_values_each);
  }

  const step::Step& step_;
  Layout layout_;
  Placement placement_;
  const CudaDevice& device_;
  runtime::CudaPool& pool_;
  ir::IndexSet coordinates_ = 0;  ///< The axes whose coordinates the kernel reads.
  std::shared_ptr<const CudaModule> module_;
};

}  // namespace

std::unique_ptr<step::Executable> make_executable(const step::Step& step, const Layout& layout,
                                                  const CudaDevice& device,
                                                  runtime::ModuleCache& modules) {
  return std::make_unique<CudaExecutable>(step, layout, device, modules);
}

}  // namespace gridjit::cuda
