// Finds the indices that a block takes a tile of, from the extents and the strides alone.
//
// A fold gains from tiles where many results read the same element. In `sum(a[n,i,k]*b[n,k,j] for
// k)`, no load has both i and j, so i makes the *rows* of a tile and j its *columns*, while n is a
// *batch* index, on which a block stands still. In `sum(m[k]/abs(x[i] - x[k]) for k)`, no load
// along k has i, so a tile has rows alone. Indices that the same loads have count as one.
// A load that has the rows too is allowed if it is a sliding *window*, as `u` is in the convolution
// `sum(u[i+p,j+q]*w[p,q] for p, q)`. It is not staged, since the cache holds it.
//
// A store gains where an operand is *turned*. In `v[i,j] = a[j,i]`, neighbours in `v` lie along j,
// which makes the columns, and neighbours in `a` along i, which makes the rows.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/step/work.hpp"

namespace gridjit::cuda {

/// Tiled kernels are written for blocks of this size, whatever the `LaunchShape`.
inline constexpr std::uint32_t kTileThreads = 256;
/// In a fold with columns, the threads of a block form a square.
inline constexpr std::uint32_t kSquareSide = 16;

struct Side {
  ir::IndexSet indices = 0;
  /// Of a fold: the most of them that one thread should take, lest tiles be mostly empty.
  std::uint32_t most = 1;
  /// Of a fold: whether its operands have their neighbours along the terms.
  bool runs_along_terms = false;

  friend bool operator==(const Side&, const Side&) = default;
};

struct Sides {
  Side rows{};
  Side columns{};
  std::uint64_t turned = 0;  ///< Of a store: a bit for each stride set.

  [[nodiscard]] ir::IndexSet batch(const step::Step& step) const {
    return ir::first_indices(step.rank) & ~(rows.indices | columns.indices | step.reduced);
  }

  friend bool operator==(const Sides&, const Sides&) = default;
};

std::optional<Sides> find_sides(const step::Step& step, const step::Work& work);

}  // namespace gridjit::cuda
