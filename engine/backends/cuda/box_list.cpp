#include "engine/backends/cuda/box_list.hpp"

#include <algorithm>

namespace gridjit::cuda {

void BoxList::open_kernel(SourceWriter& w) {
  w.line("(const unsigned* __restrict__ list) {{");
  w.line("unsigned box = 0;");
  w.line("for (unsigned left = list[0]; left > 1; left -= left / 2) {{");
  w.line("if (list[1 + box + left / 2] <= blockIdx.x) box += left / 2;");
  w.close();
  w.line("const unsigned own_block = blockIdx.x - list[1 + box];");
  w.line("const Arguments& a = ((const Arguments*)(list + list[0] / 2 * 2 + 2))[box];");
}

void BoxList::add(const runtime::LaunchSize& size, std::span<const std::byte> arguments) {
  first_blocks_.push_back(size_.blocks);
  size_ = {size_.blocks + size.blocks, size.threads,
           std::max(size_.shared_bytes, size.shared_bytes)};
  arguments_.insert(arguments_.end(), arguments.begin(), arguments.end());
}

bool BoxList::has_room_for(const runtime::LaunchSize& size) const {
  return std::uint64_t{size_.blocks} + size.blocks <= INT32_MAX;
}

void BoxList::launch(const runtime::CudaModule& kernel, const runtime::CudaDevice& device,
                     void* stream) {
  if (first_blocks_.empty()) return;
  const std::size_t count = first_blocks_.size();
  first_blocks_.insert(first_blocks_.begin(), static_cast<std::uint32_t>(count));
  first_blocks_.resize(count / 2 * 2 + 2);  // The arguments are aligned to 8 bytes.
  const std::span<const std::byte> head = std::as_bytes(std::span(first_blocks_));
  arguments_.insert(arguments_.begin(), head.begin(), head.end());

  const std::shared_ptr<void> memory =
      runtime::CudaPool::of(device).temporary(arguments_.size(), stream);
  void* list = memory.get();
  device.copy_from_host(list, arguments_, stream);
  kernel.launch(size_, static_cast<void*>(&list), stream);
  *this = {};
}

}  // namespace gridjit::cuda
