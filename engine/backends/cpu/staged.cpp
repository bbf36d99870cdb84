#include "engine/backends/cpu/staged.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <vector>

#include "engine/backends/cpu/kernel_choice.hpp"
#include "engine/backends/cpu/kernel_spec.hpp"
#include "engine/backends/cpu/module.hpp"
#include "engine/backends/cpu/tile_runner.hpp"
#include "runtime/threads.hpp"

namespace gridjit::cpu {
namespace {

/// The schedules that a step has had lately. Making one takes longer than a small call.
class ScheduleCache {
 public:
  std::shared_ptr<const Schedule> get(const KernelSpec& spec,
                                      std::span<StageFunction* const> functions,
                                      const step::Work& work) {
    // A grid in chunks has a shape for each of its corners, and a tile in time one for each step.
    constexpr std::size_t kMostEntries = 64;
    const std::unique_lock lock = runtime::lock_unless_stopped(mutex_);
    const auto found =
        std::ranges::find_if(recent_, [&](const Entry& entry) { return entry.suits(work); });
    if (found != recent_.end()) {
      recent_.splice(recent_.begin(), recent_, found);
    } else {
      // If it threw inside the braces, GCC 12 would destroy their vectors twice.
      auto schedule = std::make_shared<const Schedule>(make_schedule(spec, functions, work));
      recent_.push_front({{.box = work.box,
                           .output = work.output,
                           .stride_sets = work.stride_sets,
                           .order = work.order},
                          std::move(schedule)});
      if (recent_.size() > kMostEntries) recent_.pop_back();
    }
    return recent_.front().schedule;
  }

 private:
  struct Entry {
    step::Work work;  ///< Only its extents, strides and order count.
    std::shared_ptr<const Schedule> schedule;

    [[nodiscard]] bool suits(const step::Work& other) const {
      const auto is_kept = [&](const SharedLoads& shared) {
        return distance_between(other, shared.part, shared.whole) == shared.distance;
      };
      return std::ranges::equal(work.box, other.box, {}, &step::Interval::extent,
                                &step::Interval::extent) &&
             work.output.strides == other.output.strides &&
             work.output.component_stride == other.output.component_stride &&
             work.stride_sets == other.stride_sets && work.order == other.order &&
             std::ranges::all_of(schedule->shared_loads, is_kept);
    }
  };

  runtime::CompileMutex mutex_;
  std::list<Entry> recent_;
};

class StagedExecutable : public step::Executable {
 public:
  StagedExecutable(const step::Step& step, Layout layout, const runtime::CpuTarget& target,
                   runtime::ModuleCache& modules)
      : source_(step), layout_(std::move(layout)), spec_(step, target, layout_) {
    module_ = load_module(spec_.identity, spec_.natives, {}, modules,
                          [&](runtime::CodeFormat format) { return emit_module(spec_, format); });
    for (const std::size_t owner : spec_.code_owners)
      functions_.push_back(
          reinterpret_cast<StageFunction*>(module_->function(function_name(owner))));
  }

  [[nodiscard]] bool suits(const step::Work& work) const override {
    return cpu::suits(layout_, source_, work) &&
           std::holds_alternative<InStages>(choose_kernel(source_, work, spec_.target));
  }

  void run(const step::Work& work) const override {
    const std::shared_ptr<const Schedule> held = schedules_.get(spec_, functions_, work);
    const Schedule& schedule = *held;
    // A call of any size refuses a bad request, but a small one is spared asking TBB.
    const bool is_small = !schedule.tiling.is_worth_threads;
    if (is_small) runtime::requested_threads(work.threads);
    const int threads = is_small ? 1 : runtime::usable_threads(work.threads);
    if (spec_.step.folds()) {
      run_reduction(spec_.step, schedule, work, threads);
      return;
    }
    runtime::parallel_for(
        schedule.tiling.tiles, threads,
        [&](std::int64_t begin, std::int64_t end) { run_tiles(schedule, work, begin, end); });
  }

 private:
  const step::Step& source_;
  Layout layout_;
  KernelSpec spec_;
  std::shared_ptr<const runtime::CpuModule> module_;
  std::vector<StageFunction*> functions_;
  mutable ScheduleCache schedules_;
};

}  // namespace

std::unique_ptr<step::Executable> compile_stages(const step::Step& step, const step::Work& work,
                                                 const runtime::CpuTarget& target,
                                                 runtime::ModuleCache& modules) {
  return std::make_unique<StagedExecutable>(step, plan_layout(step, work), target, modules);
}

}  // namespace gridjit::cpu
