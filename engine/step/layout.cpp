#include "engine/step/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace gridjit::step {
namespace {

/// Beyond this, a point's components no longer fit the registers.
constexpr std::size_t kMostInterleaved = 8;

bool can_interleave(const Step& step, const Work& work) {
  if (step.folds() || step.outputs.size() <= 1 || step.outputs.size() > kMostInterleaved)
    return false;
  if (step.stores_apart) return false;
  return step.sinks.size() == 1 ||
         work.output.component_stride ==
             static_cast<std::int64_t>(step.parts() * dtype_size(step.output_dtype()));
}

/// The bytes that a step along the index moves by.
double pitch(const Step& step, const Work& work, std::size_t index) {
  if (!step.folds()) return std::abs(static_cast<double>(work.output.strides[index]));
  double sum = 0;
  for (const Strides& strides : work.stride_sets)
    sum += std::abs(static_cast<double>(strides[index]));
  return sum;
}

}  // namespace

bool descends(const Layout& layout, const Step& step, const Work& work) {
  double outer = std::numeric_limits<double>::infinity();
  for (const std::size_t index : layout.order) {
    if (work.box[index].extent <= 1) continue;
    if (pitch(step, work, index) > outer) return false;
    outer = pitch(step, work, index);
  }
  return true;
}

Layout choose_layout(const Step& step, const Work& work) {
  Layout layout{std::vector<std::size_t>(step.rank),
                can_interleave(step, work) && work.points() > 1};
  std::iota(layout.order.begin(), layout.order.end(), 0);
  if (!step.folds()) {
    if (work.order == Order::F) std::ranges::reverse(layout.order);
    if (!descends(layout, step, work)) std::ranges::reverse(layout.order);
  }
  if (!descends(layout, step, work)) {
    std::ranges::stable_sort(layout.order, std::greater{},
                             [&](std::size_t i) { return pitch(step, work, i); });
  }
  return layout;
}

bool suits_components(const Layout& layout, const Step& step, const Work& work) {
  return layout.interleaved == can_interleave(step, work) ||
         (!layout.interleaved && work.points() <= 1);
}

std::size_t point_bytes(const Step& step, bool interleaved) {
  return dtype_size(step.output_dtype()) * (interleaved ? step.outputs.size() : 1);
}

}  // namespace gridjit::step
