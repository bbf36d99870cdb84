// All that a CPU module is generated from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/ir/step.hpp"
#include "engine/plan/stages.hpp"
#include "runtime/cpu_target.hpp"

namespace gridjit::cpu {

struct Blueprint {
  /// `source` must outlive it.
  Blueprint(const ir::Step& source, const runtime::CpuTarget& cpu, bool interleaves);

  const ir::Step& step;
  const runtime::CpuTarget& target;
  bool interleaved;
  bool calls_out_of_line;
  bool has_singles;
  /// The points of a block. It spans several vectors, whose instructions fill each other's latency.
  std::int64_t lanes;
  std::vector<plan::Stage> stages;
  /// By stage: the first stage that has the same code, as x^2 and y^2 have.
  std::vector<std::size_t> twins;
  /// Equal for blueprints that give the same module.
  std::string identity;
};

/// In a matrix-like step, a tile would miss the cache in a burst and then leave memory idle. So the
/// loads that are alone on their walk fetch the next tile as they go.
bool prefetches(const ir::Step& step, ir::NodeId input);

std::string function_name(std::size_t stage);

}  // namespace gridjit::cpu
