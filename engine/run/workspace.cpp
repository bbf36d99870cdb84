#include "engine/run/workspace.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/cuda_device.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/threads.hpp"

namespace gridjit::run {

using runtime::CudaDevice;

std::shared_ptr<void> Workspace::allocate(std::size_t bytes) const {
  return device.is_cuda() ? CudaDevice::get(device.index()).allocate_for(stream, bytes)
                          : runtime::allocate_host(bytes);
}

std::shared_ptr<void> Workspace::from_host(std::span<const std::byte> bytes) const {
  return device.is_cuda() ? CudaDevice::get(device.index()).upload(bytes, stream) : copy_of(bytes);
}

std::shared_ptr<void> Workspace::copy_of(std::span<const std::byte> bytes) const {
  constexpr std::size_t kPiece = std::size_t{4} << 20U;
  const std::size_t skew = reinterpret_cast<std::uintptr_t>(bytes.data()) % runtime::kCacheLine;
  const std::shared_ptr<void> memory = allocate(skew + bytes.size());
  std::byte* copy = static_cast<std::byte*>(memory.get()) + skew;
  if (device.is_cuda()) {
    CudaDevice::get(device.index()).copy(copy, bytes.data(), bytes.size(), stream);
  } else if (!bytes.empty()) {
    runtime::parallel_for(
        static_cast<std::int64_t>((bytes.size() - 1) / kPiece + 1),
        runtime::usable_threads(threads), [&](std::int64_t first, std::int64_t end) {
          const std::size_t at = static_cast<std::size_t>(first) * kPiece;
          std::memcpy(copy + at, &bytes[at],
                      std::min(static_cast<std::size_t>(end) * kPiece, bytes.size()) - at);
        });
  }
  return {memory, copy};
}

std::int64_t Workspace::read_integer(const void* address) const {
  std::int64_t value = 0;
  if (device.is_cuda()) {
    CudaDevice::get(device.index()).download(&value, address, sizeof value);
  } else {
    std::memcpy(&value, address, sizeof value);
  }
  return value;
}

}  // namespace gridjit::run
