// Makes one launch of those that a kernel would have for many boxes.
//
// The blocks of all boxes are numbered in one row. The device gets the count of boxes, each box's
// first block, and then each box's arguments. A block finds its box by bisection, and goes on as in
// a launch of that box alone. With boxes of 4, 2 and 3 blocks the list starts 3, 0, 4, 6, so block
// 5 is block 1 of the second box.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "engine/backends/cuda/source_writer.hpp"
#include "runtime/cuda_pool.hpp"

namespace gridjit::cuda {

class BoxList {
 public:
  /// Writes the kernel's parameter, and defines `a` and `own_block`.
  static void open_kernel(SourceWriter& w);

  void add(const runtime::LaunchSize& size, std::span<const std::byte> arguments);
  /// So that one more box cannot take it past CUDA's most blocks.
  [[nodiscard]] bool has_room_for(const runtime::LaunchSize& size) const;
  /// Queues all that it has, if anything, and is then empty. Needs the device's Scope.
  void launch(const runtime::CudaModule& kernel, const runtime::CudaDevice& device, void* stream);

 private:
  runtime::LaunchSize size_{.blocks = 0};
  std::vector<std::uint32_t> first_blocks_;
  std::vector<std::byte> arguments_;
};

}  // namespace gridjit::cuda
