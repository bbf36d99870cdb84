#include "engine/step/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <ranges>

namespace gridjit::step {
namespace {

/// Beyond this, a point's components no longer fit the registers.
constexpr std::size_t kMostInterleaved = 8;

bool can_interleave(const Step& step, const Work& work) {
  const bool is_contiguous =
      step.sinks.size() == 1 ||
      work.output.component_stride ==
          static_cast<std::int64_t>(step.parts() * dtype_size(step.output_dtype()));
  return !step.folds() && step.outputs.size() > 1 && step.outputs.size() <= kMostInterleaved &&
         is_contiguous;
}

/// The bytes that a step along the index moves by.
double pitch(const Step& step, const Work& work, std::size_t index) {
  if (!step.folds()) return std::abs(static_cast<double>(work.output.strides[index]));
  double sum = 0;
  for (const Strides& strides : work.stride_sets)
    sum += std::abs(static_cast<double>(strides[index]));
  return sum;
}

bool descends(const Layout& layout, const Step& step, const Work& work) {
  double outer = std::numeric_limits<double>::infinity();
  for (const std::size_t index : layout.order) {
    if (work.box[index].extent <= 1) continue;
    if (pitch(step, work, index) > outer) return false;
    outer = pitch(step, work, index);
  }
  return true;
}

/// Below this, a kernel of its own would not pay for its compiling.
constexpr std::int64_t kManyPoints = std::int64_t{1} << 22;

bool is_worth_flattening(const Step& step, const Work& work) {
  return step.loads.empty() && work.points() >= kManyPoints;
}

ir::IndexSet loops_to_flatten(const Layout& layout, const Step& step, const Work& work) {
  ir::IndexSet loops = 0;
  std::int64_t length = 1;
  auto dense = static_cast<std::int64_t>(point_bytes(step, layout.interleaved));
  for (const std::size_t index : layout.order | std::views::reverse) {
    const std::int64_t extent = work.box[index].extent;
    if (extent == 1) continue;
    const bool has_gap = !step.folds() && work.output.strides[index] != dense;
    if (is_long_run(length, std::popcount(loops), has_gap, 32)) break;
    loops |= ir::only(index);
    length *= extent;
    dense = work.output.strides[index] * extent;
  }
  return std::popcount(loops) > 1 ? loops : 0;
}

}  // namespace

bool is_long_run(std::int64_t length, int loops, bool before_gap, std::int64_t lanes) {
  return length >= (loops == 1 ? 8 : 16) * lanes ||
         (length >= 4 * lanes && length % lanes == 0 && loops == 1) ||
         (length >= 2 * lanes && before_gap);
}

Layout choose_layout(const Step& step, const Work& work) {
  Layout layout{std::vector<std::size_t>(step.rank),
                can_interleave(step, work) && work.points() > 1, work.is_unaligned};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  if (!step.folds()) {
    if (work.order == Order::F) std::ranges::reverse(layout.order);
    if (!descends(layout, step, work)) std::ranges::reverse(layout.order);
  }
  if (!descends(layout, step, work)) {
    std::ranges::stable_sort(layout.order, std::greater{},
                             [&](std::size_t i) { return pitch(step, work, i); });
  }
  if (is_worth_flattening(step, work)) layout.flattened = loops_to_flatten(layout, step, work);
  return layout;
}

Layout with_long_sweep(Layout layout, const Step& step, const Work& work) {
  if (step.folds() || work.points() < kManyPoints) return layout;
  const auto is_long = [&](std::size_t index) { return work.box[index].extent >= 16; };
  const auto sweep = std::ranges::find_if(layout.order, is_long);
  if (sweep == layout.order.end()) return layout;
  // Enough must remain inside it to fill the stores of a warp.
  ir::IndexSet inside = 0;
  for (const std::size_t index : std::ranges::subrange(sweep + 1, layout.order.end()))
    inside |= ir::only(index);
  if (work.points(inside) >= 128) std::rotate(layout.order.begin(), sweep, sweep + 1);
  return layout;
}

bool suits_order(const Layout& layout, const Step& step, const Work& work) {
  if (layout.is_unaligned != work.is_unaligned) return false;
  // The order of a sum must not depend on which kernels there happen to be.
  if (step.folds()) return layout.order == choose_layout(step, work).order;
  if (work.points() >= kManyPoints) {
    const Layout plain = choose_layout(step, work);
    const Layout best = with_long_sweep(plain, step, work);
    if (best.order != plain.order) return layout.order == best.order;
  }
  return descends(layout, step, work);
}

bool suits_flattening(const Layout& layout, const Step& step, const Work& work) {
  // The order of a sum must not depend on which kernels there happen to be.
  if (!is_worth_flattening(step, work)) return !step.folds() || layout.flattened == 0;
  return layout.flattened == choose_layout(step, work).flattened;
}

bool suits_components(const Layout& layout, const Step& step, const Work& work) {
  return layout.interleaved == can_interleave(step, work) ||
         (!layout.interleaved && work.points() <= 1);
}

std::size_t point_bytes(const Step& step, bool interleaved) {
  return dtype_size(step.output_dtype()) * (interleaved ? step.outputs.size() : 1);
}

}  // namespace gridjit::step
