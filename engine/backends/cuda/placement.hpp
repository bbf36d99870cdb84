// Loop-invariant code motion for a GPU: decides where a kernel computes each node.
//
// A thread keeps its positions in the inner loops, its *columns*, and sweeps along the outermost
// loop, whose positions are the *rows*. For `sin(x)*exp(y)`, a block takes the sines of its rows
// into shared memory, a thread keeps the exponentials of its columns in registers, and a point
// costs one product. In a reduction, a thread's one column is its point among the indices that are
// kept.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "engine/backends/cuda/hoisted.hpp"
#include "engine/backends/cuda/tiling.hpp"
#include "engine/step/layout.hpp"
#include "engine/step/step.hpp"

namespace gridjit::cuda {

struct Layout : step::Layout {
  bool is_unaligned = false;  ///< Then elements are read and written byte by byte.
  /// Whether there are complex elements, and each is aligned as a whole, so one access moves it.
  bool aligns_pairs = false;
  std::optional<Sides> sides{};
};

inline bool stores_pairs(const step::Step& step, const Layout& layout) {
  return layout.aligns_pairs && step.parts() == 2;
}

/// If the outermost loop of a large box is short, a longer one takes its place, so that a thread's
/// set-up serves more points.
Layout plan_layout(const step::Step& step, const step::Work& work);
/// Whether a kernel made for `layout` is as good for `work` as any.
bool suits(const Layout& layout, const step::Step& step, const step::Work& work);

struct Placement {
  std::vector<ir::NodeId> uniforms;  ///< Kernel arguments.
  Hoisted rows;  ///< Once per row and block, kept in shared memory. In a reduction, once per sweep.
  Hoisted columns;  ///< Once per column and thread, kept in registers.
  std::vector<ir::NodeId> points;
  /// The columns of a thread: enough for a store of 16 bytes, if the registers allow.
  std::size_t lanes = 1;
  /// The Loads that a thread reads for all its lanes at once, in a launch whose strides allow it.
  std::vector<ir::NodeId> streams;
  /// Whether a point has so many loads that a thread had better keep neither their values nor
  /// their addresses from row to row. The cache has the values.
  bool reloads = false;
  /// The loops from the second on, short of the last, that some load of a point lacks. A
  /// position in them is a *band*, and the warps of a block take different bands to share that
  /// load.
  std::size_t band_loops = 0;
  /// If it is set, the step takes a tiled kernel, and the rest only estimates its work.
  std::optional<Tiling> tiling;
};

/// The loop that a thread of a reduction sweeps along: the outermost of several that are reduced.
std::optional<std::size_t> reduced_sweep(const step::Step& step, const Layout& layout);

Placement place_nodes(const step::Step& step, const Layout& layout);

}  // namespace gridjit::cuda
