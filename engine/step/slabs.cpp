#include "engine/step/slabs.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace gridjit::step {

Slabs::Slabs(const Step& step, const Work& work, std::vector<std::size_t> order,
             std::int64_t most_points)
    : step_(step), work_(work), order_(std::move(order)), lengths_(order_.size()) {
  bool is_cut = false;
  for (std::size_t i = order_.size(); i-- > 0;) {
    const std::int64_t extent = work.box[order_[i]].extent;
    lengths_[i] = is_cut ? 1
                         : std::clamp<std::int64_t>(most_points / points_, 1,
                                                    std::max<std::int64_t>(extent, 1));
    is_cut = is_cut || lengths_[i] < extent;
    points_ *= lengths_[i];
    count_ *= (extent + lengths_[i] - 1) / lengths_[i];
  }
}

void Slabs::select(std::int64_t number, Work& part) const {
  part.box = work_.box;
  part.loads = work_.loads;
  part.output.data = work_.output.data;
  for (std::size_t i = order_.size(); i-- > 0;) {
    const std::int64_t extent = work_.box[order_[i]].extent;
    const std::int64_t parts = (extent + lengths_[i] - 1) / lengths_[i];
    const std::int64_t begin = number % parts * lengths_[i];
    number /= parts;
    part.narrow(step_, order_[i], begin, std::min(begin + lengths_[i], extent));
  }
}

void Slabs::select_terms(std::int64_t number, std::byte* terms, std::int64_t plane,
                         Work& part) const {
  select(number, part);
  part.output.data = terms;
  part.output.component_stride = plane;
  std::int64_t stride = 8;
  for (const std::size_t index : order_ | std::views::reverse) {
    part.output.strides[index] = stride;
    stride *= part.box[index].extent;
  }
}

std::vector<std::size_t> order_of_terms(const Step& step, const Work& work) {
  std::vector<std::size_t> order(step.rank);
  std::iota(order.begin(), order.end(), 0);
  const auto points_of = [&](const Strides& strides) {
    ir::IndexSet along = 0;
    for (std::size_t i = 0; i < strides.size(); ++i) along |= strides[i] != 0 ? ir::only(i) : 0;
    return work.points(along);
  };
  const auto largest = std::ranges::max_element(work.stride_sets, {}, points_of);
  // With no stride of its own, a short loop stands outside, and a long one inside.
  const auto pitch = [&](std::size_t i) {
    const std::int64_t stride = largest != work.stride_sets.end() ? std::abs((*largest)[i]) : 0;
    return stride == 0 && work.box[i].extent <= ir::kShortSum ? INT64_MAX : stride;
  };
  std::ranges::stable_sort(order, std::greater{}, pitch);
  return order;
}

Work first_terms(const Step& step, const Work& work, std::int64_t most_points) {
  const Slabs slabs(step, work, order_of_terms(step, work), most_points);
  Work part = work;
  if (slabs.count() > 0) slabs.select_terms(0, nullptr, 8 * most_points, part);
  return part;
}

}  // namespace gridjit::step
