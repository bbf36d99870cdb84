// Memory that lasts for one call, on its device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <gridjit/device.hpp>

namespace gridjit::run {

/// On a GPU, all of it is ordered on `stream`, and may be dropped once its work is queued.
struct Workspace {
  Device device;
  void* stream = nullptr;
  int threads = 0;

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const;
  [[nodiscard]] std::shared_ptr<void> from_host(std::span<const std::byte> bytes) const;
  /// It keeps the alignment of `bytes`, which are on the device.
  [[nodiscard]] std::shared_ptr<void> copy_of(std::span<const std::byte> bytes) const;
  /// Waits for the device.
  [[nodiscard]] std::int64_t read_integer(const void* address) const;
};

}  // namespace gridjit::run
