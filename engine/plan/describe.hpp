// Explains a step's plans in a few lines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/plan/passes.hpp"
#include "engine/plan/work.hpp"
#include "runtime/gpu_speed.hpp"

namespace gridjit::plan {

struct Machines {
  std::string_view cpu_target;
  std::int64_t cpu_lanes;
  runtime::GpuSpeed gpu;
};

std::string describe(const ir::Program& program, const Passes& passes, const Ranges& ranges,
                     std::size_t task, const Work& work, const Machines& machines);

}  // namespace gridjit::plan
