#include "engine/plan/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace gridjit::plan {
namespace {

/// Beyond this, a point's components no longer fit the registers.
constexpr std::size_t kMostInterleaved = 8;

bool can_interleave(const ir::Step& step, const Work& work) {
  return step.stores.size() > 1 && step.stores.size() <= kMostInterleaved &&
         work.output.component_stride == static_cast<std::int64_t>(dtype_size(step.dtype));
}

}  // namespace

Layout choose_layout(const ir::Step& step, const Work& work) {
  Layout layout{std::vector<std::size_t>(step.rank),
                can_interleave(step, work) && work.points() > 1};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  if (work.order == Order::F) std::ranges::reverse(layout.order);
  if (!suits_order(layout, work)) std::ranges::reverse(layout.order);
  if (!suits_order(layout, work)) {
    std::ranges::stable_sort(layout.order, std::greater{},
                             [&](std::size_t i) { return std::abs(work.output.strides[i]); });
  }
  return layout;
}

bool suits_order(const Layout& layout, const Work& work) {
  std::int64_t outer = std::numeric_limits<std::int64_t>::max();
  for (const std::size_t index : layout.order) {
    if (work.box[index].extent <= 1) continue;
    const std::int64_t stride = std::abs(work.output.strides[index]);
    if (stride > outer) return false;
    outer = stride;
  }
  return true;
}

bool suits_components(const Layout& layout, const ir::Step& step, const Work& work) {
  return layout.interleaved == can_interleave(step, work) ||
         (!layout.interleaved && work.points() <= 1);
}

std::size_t point_bytes(const ir::Step& step, bool interleaved) {
  return dtype_size(step.dtype) * (interleaved ? step.stores.size() : 1);
}

}  // namespace gridjit::plan
