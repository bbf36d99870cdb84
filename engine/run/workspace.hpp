// Memory that lasts for one call, on its device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include <gridjit/device.hpp>

namespace gridjit::run {

/// On a GPU, all of it is ordered on `stream`, and may be dropped once its work is queued.
struct Workspace {
  Device device;
  void* stream = nullptr;
  int threads = 0;

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const;
  /// The values at 0 to `count - 1`. A GPU keeps them for later calls, and only it asks for their
  /// `label`.
  [[nodiscard]] std::shared_ptr<const void> table(
      const std::function<std::string()>& label, std::int64_t count,
      const std::function<double(std::int64_t)>& value_at) const;
  /// It keeps the alignment of `bytes`, which are on the device.
  [[nodiscard]] std::shared_ptr<void> copy_of(std::span<const std::byte> bytes) const;
  /// Waits for the stream.
  [[nodiscard]] std::int64_t read_integer(const void* address) const;
};

}  // namespace gridjit::run
