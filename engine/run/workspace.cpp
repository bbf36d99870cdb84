#include "engine/run/workspace.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/cuda_pool.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/threads.hpp"

namespace gridjit::run {

using runtime::CudaDevice;
using runtime::CudaPool;

std::shared_ptr<void> Workspace::allocate(std::size_t bytes) const {
  return device.is_cuda() ? CudaPool::of(CudaDevice::get(device.index())).temporary(bytes, stream)
                          : runtime::allocate_host(bytes);
}

std::shared_ptr<const void> Workspace::table(
    const std::function<std::string()>& label, std::int64_t count,
    const std::function<double(std::int64_t)>& value_at) const {
  const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(double);
  std::shared_ptr<void> on_host;
  const auto fill = [&] {
    on_host = runtime::allocate_host(bytes);
    for (std::int64_t i = 0; i < count; ++i) static_cast<double*>(on_host.get())[i] = value_at(i);
    return on_host.get();
  };
  if (device.is_cuda())
    return CudaPool::of(CudaDevice::get(device.index())).constant(label(), bytes, fill, stream);
  fill();
  return on_host;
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
    CudaDevice::get(device.index()).download(&value, address, sizeof value, stream);
  } else {
    std::memcpy(&value, address, sizeof value);
  }
  return value;
}

}  // namespace gridjit::run
