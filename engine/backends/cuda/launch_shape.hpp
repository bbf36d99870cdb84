// The figures that shape every CUDA launch. None has been tuned on a GPU.
#pragma once

#include <cstdint>

namespace gridjit::cuda {

struct LaunchShape {
  std::uint32_t threads = 256;  ///< Of a block.
  std::uint32_t steps = 32;     ///< The most that a thread sweeps along the outermost loop.
  std::uint32_t blocks = 16;    ///< For each multiprocessor, before sweeps grow.
  std::uint32_t bytes = 16;     ///< That a thread stores at once.
  std::uint32_t terms = 8;      ///< The fewest of a reduction that are worth a thread.
};

/// With the changes in $GRIDJIT_LAUNCH_SHAPE, as in "threads=128,steps=16".
const LaunchShape& launch_shape();

}  // namespace gridjit::cuda
