#include "engine/backends/cpu/schedule_cache.hpp"

#include <algorithm>

namespace gridjit::cpu {

bool ScheduleCache::Entry::suits(const step::Work& other) const {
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

std::shared_ptr<const Schedule> ScheduleCache::get(const KernelSpec& spec,
                                                   std::span<StageFunction* const> functions,
                                                   const step::Work& work) {
  // A grid in chunks has a shape for each of its corners.
  constexpr std::size_t kMostEntries = 8;
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(recent_, [&](const Entry& entry) { return entry.suits(work); });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    recent_.push_front({{.box = work.box,
                         .output = work.output,
                         .stride_sets = work.stride_sets,
                         .order = work.order},
                        std::make_shared<const Schedule>(make_schedule(spec, functions, work))});
    if (recent_.size() > kMostEntries) recent_.pop_back();
  }
  return recent_.front().schedule;
}

}  // namespace gridjit::cpu
