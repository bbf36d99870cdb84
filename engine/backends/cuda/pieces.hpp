// Cuts the nodes of a huge formula into functions, which keeps the time to compile linear.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/backends/cuda/expressions.hpp"

namespace gridjit::cuda {

struct PointCode {
  std::string functions;
  std::vector<std::string> lines;  ///< They define a variable for each of the step's stores.
};

/// Computes `nodes` where the sources and hoisted values are variables already.
PointCode emit_point_code(const step::Step& step, std::span<const ir::NodeId> nodes,
                          Expressions& spelling);

}  // namespace gridjit::cuda
