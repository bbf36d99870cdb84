// Lowers rand and randn to a hash of the seed, the draw and the point's indices.
#pragma once

#include <span>

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

class Noise {
 public:
  explicit Noise(Draft& draft) : draft_(draft), graph_(draft.program.graph) {}

  /// `turns` count those of the loops round it.
  Value draw(bool is_normal, std::span<const Scalar> turns);

  [[nodiscard]] std::size_t draws() const { return draws_; }
  void skip(std::size_t count) {
    draft_.findings.draws.resize(std::max(draft_.findings.draws.size(), draws_ += count));
  }
  /// Has the draws from number `first` on vary along those of `indices` that the text names.
  void spread(std::size_t first, ir::IndexSet indices);

  // A draw is *bare* while only elementwise operations stand between its call and the expression
  // under way. One that then meets a vector, as in `p + 0.1*randn()`, becomes a vector of draws
  // when the lowering starts again. Locals and parameters keep a single draw.

  /// Has the bare draws from number `first` up to `end` differ between that many `components`.
  void meet_vector(std::size_t first, std::size_t end, std::size_t components);
  /// Those from number `first` on are no longer bare.
  void enclose(std::size_t first);

 private:
  Scalar from_hash(ir::NodeId hash, bool is_normal);
  ir::NodeId with_constant(ir::Op op, ir::NodeId bits, ir::Bits constant);
  ir::NodeId mixed(ir::NodeId bits);
  ir::NodeId absorb(ir::NodeId hash, ir::NodeId position);
  Scalar fraction(ir::NodeId hash, unsigned digits, ir::Bits offset = 0);

  Draft& draft_;
  ir::Graph& graph_;
  std::size_t draws_ = 0;
  std::vector<std::size_t> bare_;  ///< In order.
};

/// Has the draws in a value that is stored vary along the indices of its `point`, or inside a
/// reduction over the grid, along those of that.
void spread_draws(Draft& draft, const Value& value, ir::IndexSet point);

}  // namespace gridjit::lower
