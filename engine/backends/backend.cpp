#include "engine/backends/backend.hpp"

#include <array>

#include "engine/backends/cpu/backend.hpp"
#include "engine/backends/cuda/backend.hpp"

namespace gridjit::backends {

std::span<const Backend* const> all_backends() {
  static const std::array all{&cpu::backend(), &cuda::backend()};
  return all;
}

const Backend& backend_of(Device device) {
  return *all_backends()[static_cast<std::size_t>(device.kind()) - 1];
}

}  // namespace gridjit::backends
