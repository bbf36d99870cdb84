// Lowers rand and randn to a hash of the seed, the draw and the point's indices.
#pragma once

#include <span>

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

class Noise {
 public:
  explicit Noise(Draft& draft) : draft_(draft), graph_(draft.program.graph) {}

  /// `turns` count those of the loops round it.
  Number draw(bool is_normal, std::span<const Scalar> turns);

  [[nodiscard]] std::size_t draws() const { return draws_; }
  /// Has the draws from number `first` on vary along those of `indices` that the text names.
  void spread(std::size_t first, ir::IndexSet indices);

 private:
  ir::NodeId with_constant(ir::Op op, ir::NodeId bits, ir::Bits constant);
  ir::NodeId mixed(ir::NodeId bits);
  ir::NodeId absorb(ir::NodeId hash, ir::NodeId position);
  Scalar fraction(ir::NodeId hash, unsigned digits, ir::Bits offset = 0);

  Draft& draft_;
  ir::Graph& graph_;
  std::size_t draws_ = 0;
};

/// Has the draws in a value that is stored vary along the indices of its `point`, or inside a
/// reduction over the grid, along those of that.
void spread_draws(Draft& draft, const Value& value, ir::IndexSet point);

}  // namespace gridjit::lower
