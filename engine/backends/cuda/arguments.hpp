// The one parameter of a kernel: as CUDA source, and as the bytes that the host fills it with.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "engine/backends/cuda/launch_grid.hpp"
#include "engine/backends/cuda/tile_grid.hpp"

namespace gridjit::cuda {

/// The arguments of the map kernel start with a LaunchGrid, and those of the others with this.
template <class Grid>
struct Header {
  Grid grid;
  /// By store, chunk and point. A launch reads its terms from these, or leaves its totals there.
  const void* from_chunks = nullptr;
  void* to_chunks = nullptr;
  std::int64_t accumulates = 0;
};

/// Whether the arguments pass CUDA's limit for parameters, and so go through device memory.
bool passes_by_pointer(const step::Step& step, const Placement& placement);

/// Declares `struct Arguments`.
std::string declare_arguments(const step::Step& step, const Placement& placement);

/// `tables` are by index: the device's copy of the coordinates in the box, if they are not uniform.
std::vector<std::byte> pack_arguments(std::span<const std::byte> header, const step::Step& step,
                                      const Layout& layout, const Placement& placement,
                                      const step::Work& work, std::span<const void* const> tables);

}  // namespace gridjit::cuda
