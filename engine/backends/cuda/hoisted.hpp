// The nodes that a kernel computes outside its innermost loop.
#pragma once

#include <vector>

#include "engine/ir/graph.hpp"

namespace gridjit::cuda {

struct Hoisted {
  std::vector<ir::NodeId> nodes;
  std::vector<ir::NodeId> kept;  ///< Those of them that each point reads.
};

}  // namespace gridjit::cuda
