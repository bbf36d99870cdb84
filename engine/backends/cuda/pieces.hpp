// Outlining: cuts the nodes of a huge formula into functions, since the time to compile one
// function grows faster than its size. Values that cross a cut get slots of an array by linear
// scan, so a recurrence of 100,000 terms needs only a few.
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
