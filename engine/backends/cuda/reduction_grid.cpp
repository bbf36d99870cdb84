#include "engine/backends/cuda/reduction_grid.hpp"

#include <algorithm>
#include <bit>

namespace gridjit::cuda {
namespace {

/// Neighbouring threads take what is adjacent in memory: terms, or else points.
ReductionGrid deal(std::uint32_t points, std::uint32_t terms, bool terms_are_adjacent,
                   std::uint32_t wanted_blocks) {
  ReductionGrid grid{.point_blocks = {}, .points = points, .terms = terms};
  if (terms > ir::kShortSum) {
    const std::uint32_t to_fill_block =
        std::max(launch_shape().threads / std::bit_ceil(points), 1U);
    grid.term_lanes = terms_are_adjacent ? std::clamp(std::bit_floor(terms / launch_shape().terms),
                                                      to_fill_block, launch_shape().threads)
                                         : to_fill_block;
  }
  grid.point_lanes = launch_shape().threads / grid.term_lanes;
  (terms_are_adjacent ? grid.point_shift : grid.term_shift) = static_cast<std::uint32_t>(
      std::countr_zero(terms_are_adjacent ? grid.term_lanes : grid.point_lanes));
  grid.point_blocks = divisor((points - 1) / grid.point_lanes + 1);
  const std::uint32_t most_chunks =
      terms > ir::kShortSum ? terms / (grid.term_lanes * launch_shape().terms) : 1;
  const std::uint32_t chunks =
      std::max(std::min(wanted_blocks / grid.point_blocks.value, most_chunks), 1U);
  grid.terms_per_chunk = ((terms - 1) / (chunks * grid.term_lanes) + 1) * grid.term_lanes;
  grid.chunks = (terms - 1) / grid.terms_per_chunk + 1;
  return grid;
}

}  // namespace

ReductionGrid choose_reduction_grid(const step::Step& step, const Layout& layout,
                                    const step::Work& work, int multiprocessors) {
  bool terms_are_adjacent = true;
  for (const std::size_t index : layout.order) {
    if (work.box[index].extent > 1) terms_are_adjacent = ir::contains(step.reduced, index);
  }
  const std::uint32_t blocks = launch_shape().blocks * static_cast<std::uint32_t>(multiprocessors);
  std::int64_t terms = work.points(step.reduced);
  std::int64_t sweep = 1;
  if (const std::optional<std::size_t> loop = reduced_sweep(step, layout)) {
    // Sweeps leave every thread some terms, and neighbouring threads adjacent ones.
    const std::int64_t rows = work.box[layout.order[*loop]].extent;
    const std::int64_t longest = std::min<std::int64_t>(
        launch_shape().steps,
        work.points() /
            (std::int64_t{launch_shape().terms} * blocks * launch_shape().threads / 4 + 1));
    if (terms / rows >= 32 && longest > 1) sweep = (rows - 1) / ((rows - 1) / longest + 1) + 1;
    terms = terms / rows * ((rows - 1) / sweep + 1);
  }
  ReductionGrid grid = deal(static_cast<std::uint32_t>(work.points(~step.reduced)),
                            static_cast<std::uint32_t>(terms), terms_are_adjacent, blocks);
  grid.sweep = static_cast<std::uint32_t>(sweep);
  return grid;
}

ReductionGrid grid_for_chunks(const ReductionGrid& first) {
  return deal(first.points, first.chunks, false, 1);
}

}  // namespace gridjit::cuda
