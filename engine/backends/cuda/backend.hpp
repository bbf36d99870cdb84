// The back end for NVIDIA's GPUs.
#pragma once

#include "engine/backends/backend.hpp"

namespace gridjit::cuda {

const backends::Backend& backend();

/// Throws an error that says what is missing if there is no such GPU.
const backends::DeviceMemory& gpu_memory(int ordinal);

}  // namespace gridjit::cuda
