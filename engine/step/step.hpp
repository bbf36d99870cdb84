// What one kernel computes: values at every point of a box of indices, stored or reduced.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/ir/element.hpp"
#include "engine/ir/fold.hpp"
#include "engine/ir/graph.hpp"

namespace gridjit::step {

/// Reads an array at addresses that are linear in the indices.
struct Load {
  DType dtype;
  std::size_t walk;  ///< Loads that differ only in their first address share their strides.
};

struct Step {
  ir::Graph graph;
  std::size_t rank = 0;
  bool may_fuse = false;   ///< A product and a sum, into one rounding.
  bool is_slight = false;  ///< As one factor of a sum is: compiling takes longer than running.
  /// By component, and within one by part. Each is within the range of `dtype`, so an Int is
  /// stored by dropping its high bytes.
  std::vector<ir::NodeId> stores;
  DType dtype = DType::Float64;  ///< Of one store.
  std::size_t parts = 1;
  std::vector<Load> loads;
  std::size_t walks = 0;

  /// If there are any, the stores are Int or F64, and are combined along these indices.
  ir::IndexSet reduced = 0;
  std::vector<ir::FoldOf> folds;

  [[nodiscard]] ir::IndexSet all_indices() const { return ir::first_indices(rank) | ir::kVarying; }
  [[nodiscard]] const Load& load_of(const ir::Node& node) const { return loads[node.payload / 2]; }
  /// The bytes of the node's value where it is read from.
  [[nodiscard]] std::size_t size_in_memory(ir::NodeId id) const {
    const ir::Node& node = graph[id];
    return node.op == ir::Op::Load ? dtype_size(load_of(node).dtype) : ir::size_of(node.type);
  }
};

}  // namespace gridjit::step
