// What one kernel computes: values at every point of a box of indices, stored or reduced.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/ir/element.hpp"
#include "engine/ir/fold.hpp"
#include "engine/ir/graph.hpp"

namespace gridjit::ir {

/// Reads an array at addresses that are linear in the indices.
struct Load {
  DType dtype;
  std::size_t walk;  ///< Loads that differ only in their first address share their strides.
};

struct Step {
  Graph graph;
  std::size_t rank = 0;
  bool may_fuse = false;   ///< A product and a sum, into one rounding.
  bool is_slight = false;  ///< As one factor of a sum is: compiling takes longer than running.
  /// By component, and within one by part. Each is within the range of `dtype`, so an Int is
  /// stored by dropping its high bytes.
  std::vector<NodeId> stores;
  DType dtype = DType::Float64;  ///< Of one store.
  std::size_t parts = 1;
  std::vector<Load> loads;
  std::size_t walks = 0;

  /// If there are any, the stores are Int or F64, and are combined along these indices.
  IndexSet reduced = 0;
  std::vector<FoldOf> folds;

  [[nodiscard]] IndexSet all_indices() const { return first_indices(rank) | kVarying; }
  [[nodiscard]] const Load& load_of(const Node& node) const { return loads[node.payload / 2]; }
  /// The bytes of the node's value where it is read from.
  [[nodiscard]] std::size_t size_in_memory(NodeId id) const {
    const Node& node = graph[id];
    return node.op == Op::Load ? dtype_size(load_of(node).dtype) : size_of(node.type);
  }
};

}  // namespace gridjit::ir
