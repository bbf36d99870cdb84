// Explains a step's plans in a few lines.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/ir/program.hpp"
#include "engine/plan/work.hpp"

namespace gridjit::plan {

struct Machines {
  std::string_view cpu_target;
  std::int64_t cpu_lanes;
  int multiprocessors;
};

/// `names` are by index.
std::string describe(const ir::Step& step, const Work& work, std::span<const std::string> names,
                     const Machines& machines);

}  // namespace gridjit::plan
