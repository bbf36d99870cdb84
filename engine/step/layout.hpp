// What a kernel needs to know of the strides: the loop order, and whether to interleave.
//
// Loops are interchanged so that the smallest stride is innermost. An output in Fortran order thus
// runs its first index innermost, and `sum(u[i,j] for i)` runs j inside i if u is in C order.
#pragma once

#include <cstddef>
#include <vector>

#include "engine/step/work.hpp"

namespace gridjit::step {

/// Below this, a kernel of its own for an unusual shape would not pay for its compiling.
inline constexpr std::int64_t kManyPoints = std::int64_t{1} << 22;

struct Layout {
  std::vector<std::size_t> order;  ///< The indices, outermost first.
  /// Whether the components of a point are neighbours in memory, and are stored together.
  bool interleaved = false;
};

/// By the output's strides, or in a reduction by the inputs'.
Layout choose_layout(const Step& step, const Work& work);

/// Whether the strides of `work` fall from the outermost loop inwards. An extent of 1 has no say,
/// so shrinking a grid compiles nothing.
bool descends(const Layout& layout, const Step& step, const Work& work);
/// Whether a kernel made for `layout` can store the components of `work`, and as well as any.
bool suits_components(const Layout& layout, const Step& step, const Work& work);

/// The bytes that one store covers at one point.
std::size_t point_bytes(const Step& step, bool interleaved);

}  // namespace gridjit::step
