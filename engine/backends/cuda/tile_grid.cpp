#include "engine/backends/cuda/tile_grid.hpp"

#include <algorithm>

namespace gridjit::cuda {

TileGrid choose_tile_grid(const step::Step& step, const Tiling& tiling, const step::Work& work,
                          int multiprocessors) {
  const std::int64_t rows = work.points(tiling.sides.rows.indices);
  const std::int64_t columns = work.points(tiling.sides.columns.indices);
  TileGrid grid{.row_blocks = divisor((rows - 1) / tiling.rows.length() + 1),
                .column_blocks = divisor((columns - 1) / tiling.columns.length() + 1),
                .batches = divisor(work.points(tiling.sides.batch(step))),
                .rows = divisor(rows),
                .columns = divisor(columns),
                .points = static_cast<std::uint32_t>(work.points(~step.reduced)),
                .terms = static_cast<std::uint32_t>(work.points(step.reduced))};
  // A multiprocessor holds about a quarter as many of these blocks as of the others.
  const std::uint32_t wanted =
      launch_shape().blocks * static_cast<std::uint32_t>(multiprocessors) / 4;
  const std::uint32_t chunks =
      std::max(std::min(wanted / grid.blocks(), grid.terms / (2 * kBlockTerms)), 1U);
  grid.terms_per_chunk = ((grid.terms - 1) / (chunks * kBlockTerms) + 1) * kBlockTerms;
  grid.chunks = (grid.terms - 1) / grid.terms_per_chunk + 1;
  return grid;
}

}  // namespace gridjit::cuda
