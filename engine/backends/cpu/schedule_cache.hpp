// The schedules that a step has had lately. Making one takes longer than a small call.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "engine/backends/cpu/schedule.hpp"

namespace gridjit::cpu {

class ScheduleCache {
 public:
  std::shared_ptr<const Schedule> get(const KernelSpec& spec,
                                      std::span<StageFunction* const> functions,
                                      const step::Work& work);

 private:
  struct Entry {
    step::Work work;  ///< Only its extents, strides and order count.
    std::shared_ptr<const Schedule> schedule;

    [[nodiscard]] bool suits(const step::Work& other) const;
  };

  std::mutex mutex_;
  std::list<Entry> recent_;
};

}  // namespace gridjit::cpu
