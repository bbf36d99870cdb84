#include "engine/backends/cpu/backend.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <gridjit/info.hpp>

#include "engine/backends/cpu/cells.hpp"
#include "engine/backends/cpu/contraction.hpp"
#include "engine/backends/cpu/describe.hpp"
#include "engine/backends/cpu/dots.hpp"
#include "engine/backends/cpu/kernel_choice.hpp"
#include "engine/backends/cpu/module.hpp"
#include "engine/backends/cpu/scan.hpp"
#include "engine/backends/cpu/scatter.hpp"
#include "engine/backends/cpu/staged.hpp"
#include "engine/backends/reference/executable.hpp"
#include "engine/step/slabs.hpp"
#include "frontend/unicode.hpp"
#include "runtime/environment.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/threads.hpp"

namespace gridjit::cpu {
namespace {

using backends::Toolchain;
using runtime::CodeFormat;

class HostMemory : public backends::DeviceMemory {
 public:
  [[nodiscard]] Allocation allocate(std::size_t bytes,
                                    std::optional<void*> /*stream*/) const override {
    return {runtime::allocate_host(bytes)};
  }
  [[nodiscard]] std::shared_ptr<void> temporary(std::size_t bytes,
                                                void* /*stream*/) const override {
    return runtime::allocate_host(bytes);
  }
  [[nodiscard]] std::shared_ptr<const void> table(
      const std::function<std::string()>& /*label*/, std::size_t /*bytes*/,
      const std::function<std::shared_ptr<void>()>& contents, void* /*stream*/) const override {
    return contents();
  }

  void copy(void* to, std::span<const std::byte> from, Direction /*direction*/,
            backends::Queue queue) const override {
    constexpr std::size_t kPiece = std::size_t{4} << 20U;
    const auto copy_pieces = [&](std::int64_t first, std::int64_t end) {
      const std::size_t at = static_cast<std::size_t>(first) * kPiece;
      std::copy_n(from.data() + at,
                  std::min(static_cast<std::size_t>(end) * kPiece, from.size()) - at,
                  static_cast<std::byte*>(to) + at);
    };
    if (from.size() <= kPiece) {
      copy_pieces(0, 1);
    } else {
      runtime::parallel_for(static_cast<std::int64_t>((from.size() - 1) / kPiece + 1),
                            runtime::usable_threads(queue.threads), copy_pieces);
    }
  }
};

/// Any target that gridjit can generate code for.
const runtime::CpuTarget& find_target(std::string_view name) {
  std::vector<std::string_view> names;
  for (const runtime::CpuTarget& target : runtime::all_cpu_targets()) {
    if (target.name == name) return target;
    names.push_back(target.name);
  }
  throw Error(ErrorKind::Argument, fmt::format("unknown CPU target '{}'; the targets are {}",
                                               frontend::abridged(name), fmt::join(names, ", ")));
}

const runtime::CpuTarget& target_to_list(std::string_view arch, const Toolchain& toolchain) {
  if (!arch.empty()) return find_target(arch);
  return toolchain.cpu_target != nullptr ? *toolchain.cpu_target : runtime::best_cpu_target();
}

std::unique_ptr<step::Executable> compile_kernel(const step::Step& step, const step::Work& work,
                                                 const Toolchain& toolchain) {
  if (toolchain.cpu_target == nullptr || step.rank == 0) return reference::make_executable(step);
  const runtime::CpuTarget& target = *toolchain.cpu_target;
  const KernelChoice choice = choose_kernel(step, work, target);
  if (const auto* tile = std::get_if<RegisterTile>(&choice))
    return compile_contraction(step, *tile, target, *toolchain.modules);
  if (const auto* shape = std::get_if<DotShape>(&choice))
    return compile_dots(step, *shape, target, *toolchain.modules);
  if (const auto* shape = std::get_if<CellShape>(&choice))
    return compile_cells(step, *shape, target, *toolchain.modules);
  return compile_stages(step, work, target, *toolchain.modules);
}

class CpuBackend : public backends::Backend {
 public:
  [[nodiscard]] bool has_streams() const override { return false; }
  [[nodiscard]] const HostMemory& memory(Device /*device*/) const override { return memory_; }
  [[nodiscard]] std::string problem(Device /*device*/) const override { return {}; }
  [[nodiscard]] std::optional<Device> default_device() const override { return Device::cpu(); }

  [[nodiscard]] std::optional<backends::Bid> bid(const backends::Demand& demand,
                                                 double to_beat) const override {
    // Of doubles on one thread: the Gaussian of docs/performance.md has 1e10 to 2e10.
    constexpr double kRate = 1e10;
    // No other device starts sooner, so a short call is spared the counting of threads.
    constexpr double kUnrivalledSeconds = 0.5;
    double seconds = (demand.operations.doubles + demand.operations.singles / 2) / kRate;
    if (seconds > kUnrivalledSeconds) seconds /= runtime::usable_threads(demand.threads);
    if (seconds >= to_beat || !runtime::has_host_memory(demand.held_bytes)) return std::nullopt;
    return backends::Bid{Device::cpu(), seconds};
  }

  [[nodiscard]] std::string_view objection_to(const NativeFunction& function) const override {
    return function.callback != nullptr ? "" : "only CUDA source, so it cannot run on the CPU";
  }
  [[nodiscard]] bool compiles_natives() const override { return false; }

  [[nodiscard]] std::unique_ptr<step::Executable> compile(
      const step::Step& step, const step::Work& work, Device /*device*/,
      const Toolchain& toolchain) const override {
    if (step.scatters()) {
      return make_scatter(
          step,
          compile_kernel(step, step::first_terms(step, work, points_to_scatter(step)), toolchain));
    }
    std::unique_ptr<step::Executable> kernel = compile_kernel(step, work, toolchain);
    return step.scans() ? make_scan(step, std::move(kernel)) : std::move(kernel);
  }

  [[nodiscard]] bool has_listing(Listing listing) const override {
    return listing == Listing::Llvm || listing == Listing::Assembly;
  }
  [[nodiscard]] bool has_arch(std::string_view arch) const override {
    return std::ranges::count(runtime::all_cpu_targets(), arch, &runtime::CpuTarget::name) > 0;
  }
  [[nodiscard]] std::string list(Listing listing, const backends::PlanText& plan,
                                 const Toolchain& toolchain, std::string_view arch) const override {
    const runtime::CpuTarget& target = target_to_list(arch, toolchain);
    const bool is_plan = listing == Listing::Plan;
    const CodeFormat format = listing == Listing::Llvm ? CodeFormat::Source : CodeFormat::Assembly;
    const step::Step& step = plan.step;
    if (step.scatters()) {
      const step::Work terms = step::first_terms(step, plan.work, points_to_scatter(step));
      if (!is_plan) return emit_module(KernelSpec(step, target, plan_layout(step, terms)), format);
      return describe_tiles({step, terms, plan.order, plan.index_names, plan.load_names}, target) +
             fmt::format(
                 "  for each such slab, in {}\n",
                 backends::counted(static_cast<std::size_t>(count_scatter_chunks(step, plan.work)),
                                   "chunk"));
    }
    const KernelChoice choice = choose_kernel(step, plan.work, target);
    if (const auto* tile = std::get_if<RegisterTile>(&choice)) {
      const ContractionSpec spec(step, target, *tile);
      return is_plan ? describe_contraction(plan, spec) : emit_contraction(spec, format);
    }
    if (const auto* shape = std::get_if<DotShape>(&choice)) {
      return is_plan ? describe_dots(plan, *shape, target)
                     : emit_dots(KernelSpec(step, target, {}), *shape, format);
    }
    if (const auto* shape = std::get_if<CellShape>(&choice)) {
      return is_plan ? describe_cells(plan, *shape, target)
                     : emit_cells(KernelSpec(step, target, {}), *shape, format);
    }
    if (is_plan) return describe_tiles(plan, target);
    return emit_module(KernelSpec(step, target, plan_layout(step, plan.work)), format);
  }

 private:
  HostMemory memory_;
};

}  // namespace

const backends::Backend& backend() {
  static const auto* const kept = new CpuBackend;  // A host may call gridjit as it exits.
  return *kept;
}

const runtime::CpuTarget* choose_target(std::string name) {
  if (name.empty()) name = runtime::environment("GRIDJIT_CPU_TARGET");
  if (name.empty()) return &runtime::best_cpu_target();
  if (name == kInterpreter) return nullptr;
  const runtime::CpuTarget& target = find_target(name);
  if (target.runs_here()) return &target;
  throw Error(ErrorKind::Argument,
              fmt::format("this CPU lacks {}; it has {}", name, fmt::join(cpu_targets(), ", ")));
}

}  // namespace gridjit::cpu
