// Maps the tiles of a box onto CUDA's launch grid. It runs per call, and shapes no code.
#pragma once

#include <cstdint>

#include "engine/backends/cuda/launch_grid.hpp"
#include "engine/backends/cuda/tiling.hpp"

namespace gridjit::cuda {

/// Blocks are numbered by chunk, batch, row and column, and results likewise without the chunk.
struct TileGrid {
  Divisor row_blocks, column_blocks;
  Divisor batches, rows, columns;
  std::uint32_t points = 1;
  std::uint32_t terms = 1;
  std::uint32_t chunks = 1;
  std::uint32_t terms_per_chunk = 1;

  [[nodiscard]] std::uint32_t blocks() const {
    return chunks * batches.value * row_blocks.value * column_blocks.value;
  }
};

/// Where tiles are too few to fill the card, their terms are cut into chunks. `work` is a part made
/// by `for_each_launch`.
TileGrid choose_tile_grid(const step::Step& step, const Tiling& tiling, const step::Work& work,
                          int multiprocessors);

}  // namespace gridjit::cuda
