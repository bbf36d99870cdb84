// What a kernel needs to know of the strides: the loop order, and whether to interleave.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/step/step.hpp"
#include "engine/step/work.hpp"

namespace gridjit::step {

struct Layout {
  std::vector<std::size_t> order;  ///< The indices, outermost first.
  /// Whether the components of a point are neighbours in memory, and are stored together.
  bool interleaved = false;
  bool is_unaligned = false;
  /// The inner loops of a large box that a CPU runs as one, since the innermost is short.
  ir::IndexSet flattened = 0;
};

/// Loops over the smallest stride innermost: the output's, or in a reduction, the inputs'.
Layout choose_layout(const Step& step, const Work& work);

/// Whether a CPU's run of `loops` need not take in the next. Flattening costs copies, of inputs and
/// of an output that has a gap, so it stops early.
bool is_long_run(std::int64_t length, int loops, bool before_gap, std::int64_t lanes);

/// A GPU's thread sweeps along the outermost loop. If that is short in a large box, a longer one
/// takes its place, so that the thread's set-up serves more points.
Layout with_long_sweep(Layout layout, const Step& step, const Work& work);

/// Whether a kernel made for `layout` is as good for `work` as any. An extent of 1 has no say,
/// so shrinking a grid compiles nothing.
bool suits_order(const Layout& layout, const Step& step, const Work& work);
bool suits_flattening(const Layout& layout, const Step& step, const Work& work);
bool suits_components(const Layout& layout, const Step& step, const Work& work);

/// The bytes that one store covers at one point.
std::size_t point_bytes(const Step& step, bool interleaved);

}  // namespace gridjit::step
