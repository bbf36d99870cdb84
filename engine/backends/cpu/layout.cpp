#include "engine/backends/cpu/layout.hpp"

#include <ranges>

namespace gridjit::cpu {
namespace {

bool is_worth_flattening(const step::Step& step, const step::Work& work) {
  return step.loads.empty() && work.points() >= step::kManyPoints;
}

ir::IndexSet loops_to_flatten(const Layout& layout, const step::Step& step,
                              const step::Work& work) {
  ir::IndexSet loops = 0;
  std::int64_t length = 1;
  auto dense = static_cast<std::int64_t>(step::point_bytes(step, layout.interleaved));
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

Layout plan_layout(const step::Step& step, const step::Work& work) {
  Layout layout{step::choose_layout(step, work)};
  if (is_worth_flattening(step, work)) layout.flattened = loops_to_flatten(layout, step, work);
  return layout;
}

bool suits(const Layout& layout, const step::Step& step, const step::Work& work) {
  if (!step::suits_components(layout, step, work)) return false;
  // The order of a sum must not depend on which kernels there happen to be.
  if (!is_worth_flattening(step, work)) return !step.folds() || layout.flattened == 0;
  return layout.flattened == plan_layout(step, work).flattened;
}

bool is_long_run(std::int64_t length, int loops, bool before_gap, std::int64_t lanes) {
  return length >= (loops == 1 ? 8 : 16) * lanes ||
         (length >= 4 * lanes && length % lanes == 0 && loops == 1) ||
         (length >= 2 * lanes && before_gap);
}

}  // namespace gridjit::cpu
