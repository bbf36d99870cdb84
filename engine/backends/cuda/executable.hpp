// Compiles a step for a GPU and launches it.
#pragma once

#include <memory>

#include "engine/backends/cuda/placement.hpp"
#include "engine/step/step.hpp"
#include "runtime/cuda_device.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cuda {

/// `step` must outlive the result, which queues its work and does not wait for it.
std::unique_ptr<step::Executable> make_executable(const step::Step& step, const Layout& layout,
                                                  const runtime::CudaDevice& device,
                                                  runtime::ModuleCache& modules);

}  // namespace gridjit::cuda
