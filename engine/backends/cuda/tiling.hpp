// Decides where a tiled kernel computes each node, and how large its tiles are.
//
// In a fold, a node that varies along the terms and lacks the rows or the columns is *staged*: a
// block computes it once, into shared memory. One that is the same for all terms is *fixed* in a
// thread's registers. In `sum(w[i]*exp(a[i,k])*b[k,j] for k)`, the rows stage `w*exp(a)`, the
// columns stage `b`, and a term is one fused product. A thread takes as many results as its
// registers hold, so that each value from shared memory serves several.
//
// In a store, what depends on turned operands alone is staged. So `v[i,j] = a[j,i]*b[j,i] + c[i,j]`
// passes one product through shared memory.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/backends/cuda/hoisted.hpp"
#include "engine/backends/cuda/sides.hpp"

namespace gridjit::cuda {

/// The terms that a sum adds plainly, between two compensations.
inline constexpr std::uint32_t kBlockTerms = 64;

struct FusedProduct {
  ir::NodeId left;
  ir::NodeId right;
};

/// One side of a tile, with what it stages.
struct TileSide : Hoisted {
  std::uint32_t threads = 1;
  std::uint32_t each = 1;  ///< The positions of one thread.

  [[nodiscard]] std::uint32_t length() const { return threads * each; }
  /// It is odd, so that threads meet different banks whichever way they run.
  [[nodiscard]] std::uint32_t pitch() const { return length() | 1U; }
};

struct Tiling {
  Sides sides{};
  TileSide rows{};  ///< In a store, it stages what is turned.
  TileSide columns{};
  Hoisted fixed{};
  std::vector<ir::NodeId> inner{};  ///< For each term of each result, or each point of a store.
  std::vector<ir::NodeId> roots{};  ///< What the sinks take of those.
  /// By sink: the product that its term is, if it is one.
  std::vector<std::optional<FusedProduct>> products{};
  /// The lines of a stage: terms, or in a store, columns.
  std::uint32_t depth = 1;
  double inner_cost = 0;        ///< Of one line, for all of a thread's results.
  double stage_cost = 0;        ///< Of one place in the costlier stage.
  std::uint32_t registers = 0;  ///< That hold a thread's totals and operands.

  /// Each staged value takes 8 bytes.
  [[nodiscard]] std::size_t shared_values() const {
    return depth * (rows.kept.size() * rows.pitch() + columns.kept.size() * columns.pitch());
  }
};

/// Nothing if the graph does not fit a tile, or would gain nothing from one.
std::optional<Tiling> plan_tiling(const step::Step& step, const Sides& sides);

}  // namespace gridjit::cuda
