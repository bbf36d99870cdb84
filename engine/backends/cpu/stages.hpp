// Loop-invariant code motion, for any loop order.
//
// Nodes that depend on the same indices form a *stage*, which runs once for each point of those
// indices and leaves its values in tables. `sin(x)*exp(y)` has three: one takes a sine for each x,
// one an exponential for each y, and only the last, which multiplies and stores, runs at each
// point.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "engine/step/step.hpp"

namespace gridjit::cpu {

/// Whether it has many loads, with several kinds of strides, as an unrolled matrix product has.
/// Such a step is bound by its loads, so they take no masks, and they prefetch.
inline bool is_matrix_like(const step::Step& step) {
  return step.loads.size() > 8 && step.stride_sets > 3;
}

struct Stage {
  ir::IndexSet indices = 0;
  std::vector<ir::NodeId> inputs{};  ///< What it uses and does not compute, constants aside.
  std::vector<ir::NodeId> nodes{};
  /// What it leaves in tables for later stages, or else the components that it stores.
  std::vector<ir::NodeId> outputs{};
  std::optional<std::size_t> first_component{};
  double cost = 0;  ///< Per point.

  /// Whether it can fold its terms in registers, and so need not store them.
  [[nodiscard]] bool can_fold(const step::Step& step) const {
    return first_component && step.folds() && step.outputs.size() <= 32 &&
           std::ranges::none_of(step.sinks, [](const step::Sink& sink) {
             return sink.fold().op == ir::Fold::ComplexProduct;
           });
  }
  /// Whether the input must have a value for each point of a run. Others may have one for all.
  [[nodiscard]] bool needs_whole_run(const step::Step& step, ir::NodeId input) const {
    return step.graph[input].indices == indices ||
           (step.graph[input].op == ir::Op::Load && is_matrix_like(step));
  }
};

/// Among the stage's inputs, the first that reads the same memory as input `position`: itself, or
/// the other part of a complex element.
std::size_t first_sharing(const ir::Graph& graph, const Stage& stage, std::size_t position);

/// Rematerialisation. A value that varies along only some of the `flattened` loops, and along
/// others too, would have to be copied to every point of each run. If a few additions make it from
/// values that need no such copy, this moves them into the last stage. Nodes keep their numbers. It
/// returns nothing if none moves.
std::optional<step::Step> with_cheap_nodes_recomputed(const step::Step& step,
                                                      ir::IndexSet flattened);

/// Each stage comes after those it reads, and the last ones store. A stage with very many nodes
/// is cut into several, which keeps the time to compile linear.
std::vector<Stage> assign_stages(const step::Step& step, bool interleaved);

}  // namespace gridjit::cpu
