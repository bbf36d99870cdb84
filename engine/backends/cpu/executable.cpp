#include "engine/backends/cpu/executable.hpp"

#include <vector>

#include "engine/backends/cpu/emit_module.hpp"
#include "engine/backends/cpu/kernel_spec.hpp"
#include "engine/backends/cpu/load_module.hpp"
#include "engine/backends/cpu/reduction.hpp"
#include "engine/backends/cpu/schedule_cache.hpp"
#include "engine/backends/cpu/tile_runner.hpp"
#include "runtime/threads.hpp"

namespace gridjit::cpu {
namespace {

using runtime::CodeFormat;
using runtime::CpuModule;

class CpuExecutable : public step::Executable {
 public:
  CpuExecutable(const step::Step& step, const step::Layout& layout,
                const runtime::CpuTarget& target, runtime::ModuleCache& modules)
      : spec_(step, target, layout) {
    module_ = load_module(spec_.identity, entries_of(spec_.natives), !spec_.natives.all().empty(),
                          modules, [&](CodeFormat format) { return emit_module(spec_, format); });
    for (const std::size_t owner : spec_.code_owners) {
      functions_.push_back(
          reinterpret_cast<StageFunction*>(module_->function(function_name(owner))));
    }
  }

  void run(const step::Work& work) const override {
    const std::shared_ptr<const Schedule> held = schedules_.get(spec_, functions_, work);
    const Schedule& schedule = *held;
    const int usable = runtime::usable_threads(work.threads);
    const int threads = schedule.tiling.is_worth_threads ? usable : 1;
    if (spec_.step.folds()) {
      run_reduction(spec_.step, schedule, work, threads);
      return;
    }
    runtime::parallel_for(
        schedule.tiling.tiles, threads,
        [&](std::int64_t begin, std::int64_t end) { run_tiles(schedule, work, begin, end); },
        work.while_waiting());
  }

 private:
  KernelSpec spec_;
  std::shared_ptr<const CpuModule> module_;
  std::vector<StageFunction*> functions_;
  mutable ScheduleCache schedules_;
};

}  // namespace

std::unique_ptr<step::Executable> make_executable(const step::Step& step,
                                                  const step::Layout& layout,
                                                  const runtime::CpuTarget& target,
                                                  runtime::ModuleCache& modules) {
  return std::make_unique<CpuExecutable>(step, layout, target, modules);
}

}  // namespace gridjit::cpu
