// Compiles a step for a GPU and launches it.
#pragma once

#include <memory>

#include "engine/ir/step.hpp"
#include "engine/plan/layout.hpp"
#include "runtime/cuda_device.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cuda {

/// `step` must outlive the result, which queues its work and does not wait for it.
std::unique_ptr<plan::Executable> make_executable(const ir::Step& step, const plan::Layout& layout,
                                                  const runtime::CudaDevice& device,
                                                  runtime::ModuleCache& modules);

}  // namespace gridjit::cuda
