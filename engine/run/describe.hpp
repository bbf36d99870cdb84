// Explains a step's plans in a few lines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/fuse/passes.hpp"
#include "engine/step/work.hpp"
#include "runtime/gpu_speed.hpp"

namespace gridjit::run {

struct Machines {
  std::string_view cpu_target;
  std::int64_t cpu_lanes;
  runtime::GpuSpeed gpu;
};

std::string describe(const ir::Program& program, const fuse::Passes& passes,
                     const ranges::Ranges& ranges, std::size_t task, const step::Work& work,
                     const Machines& machines);

}  // namespace gridjit::run
