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

#include "engine/step/layout.hpp"
#include "engine/step/step.hpp"

namespace gridjit::cuda {

struct Layout : step::Layout {
  bool is_unaligned = false;  ///< Then elements are read and written byte by byte.
};

/// If the outermost loop of a large box is short, a longer one takes its place, so that a thread's
/// set-up serves more points.
Layout plan_layout(const step::Step& step, const step::Work& work);
/// Whether a kernel made for `layout` is as good for `work` as any.
bool suits(const Layout& layout, const step::Step& step, const step::Work& work);

struct Hoisted {
  std::vector<ir::NodeId> nodes;
  std::vector<ir::NodeId> kept;  ///< Those of them that each point reads.
};

struct Placement {
  std::vector<ir::NodeId> uniforms;  ///< Kernel arguments.
  Hoisted rows;  ///< Once per row and block, kept in shared memory. In a reduction, once per sweep.
  Hoisted columns;  ///< Once per column and thread, kept in registers.
  std::vector<ir::NodeId> points;
  /// The columns of a thread: enough for a store of 16 bytes, if the registers allow.
  std::size_t lanes = 1;
};

/// The loop that a thread of a reduction sweeps along: the outermost of several that are reduced.
std::optional<std::size_t> reduced_sweep(const step::Step& step, const Layout& layout);

Placement place_nodes(const step::Step& step, const Layout& layout);

}  // namespace gridjit::cuda
