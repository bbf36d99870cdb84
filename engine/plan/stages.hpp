// Groups nodes by the indices they depend on, so each is computed once per point of that set.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/ir/step.hpp"

namespace gridjit::plan {

struct Stage {
  ir::IndexSet indices = 0;
  std::vector<ir::NodeId> inputs{};  ///< What it uses and does not compute, constants aside.
  std::vector<ir::NodeId> nodes{};
  /// What it leaves in tables for later stages, or else the components that it stores.
  std::vector<ir::NodeId> outputs{};
  std::optional<std::size_t> first_component{};
  double cost = 0;  ///< Per point.
};

/// Each stage comes after those it reads, and the last ones store. A stage with very many nodes
/// is cut into several, which keeps the time to compile linear.
std::vector<Stage> assign_stages(const ir::Step& step, bool interleaved);

}  // namespace gridjit::plan
