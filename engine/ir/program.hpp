// A lowered formula: the graph, and the steps that store its values.
#pragma once

#include <cstddef>
#include <vector>

#include <gridjit/dtype.hpp>

#include "engine/ir/graph.hpp"

namespace gridjit::ir {

/// Stores a value per component at every point of a box of indices.
struct Step {
  Graph graph;
  std::size_t rank = 0;
  /// Each is within the range of `dtype`, so an Int is stored by dropping its high bytes.
  std::vector<NodeId> stores;
  DType dtype = DType::Float64;
};

/// Where a Parameter node gets its value.
struct Parameter {
  enum class Kind : std::uint8_t { Input, Spacing };

  Kind kind;
  std::size_t which;  ///< The input or the axis.

  friend bool operator==(const Parameter&, const Parameter&) = default;
};

struct Program {
  Step step;
  std::vector<Parameter> parameters;
  bool is_vector = false;  ///< Whether the result has a dimension for its components.
};

}  // namespace gridjit::ir
