// Maps a reduction onto CUDA's launch grid. It runs per call, and shapes no code.
#pragma once

#include "engine/backends/cuda/launch_grid.hpp"

namespace gridjit::cuda {

/// A block takes `point_lanes` of the points that are kept, and one chunk of their terms, which it
/// deals out to `term_lanes` threads each. With several chunks, a second launch combines them.
struct ReductionGrid {
  Divisor point_blocks;
  std::uint32_t points = 1;
  std::uint32_t terms = 1;
  std::uint32_t chunks = 1;
  std::uint32_t terms_per_chunk = 1;
  std::uint32_t point_lanes = 1;
  std::uint32_t term_lanes = 1;
  /// Where each lane lies among the bits of a thread's number.
  std::uint32_t point_shift = 0;
  std::uint32_t term_shift = 0;
  /// The rows of the `reduced_sweep` that one of `terms` stands for.
  std::uint32_t sweep = 1;
  std::uint32_t padding = 0;

  [[nodiscard]] std::uint32_t blocks() const { return point_blocks.value * chunks; }
};

/// `work` is a part made by `for_each_launch`.
ReductionGrid choose_reduction_grid(const step::Step& step, const Layout& layout,
                                    const step::Work& work, int multiprocessors);
ReductionGrid grid_for_chunks(const ReductionGrid& first);

}  // namespace gridjit::cuda
