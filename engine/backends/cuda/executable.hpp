// Compiles a step for a GPU, and queues its launches.
#pragma once

#include <memory>

#include "engine/backends/cuda/emit_source.hpp"
#include "engine/step/work.hpp"
#include "runtime/cuda_pool.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cuda {

std::shared_ptr<const runtime::CudaModule> load_kernel(const KernelSource& source, bool allows_fma,
                                                       const runtime::CudaDevice& device,
                                                       runtime::ModuleCache& modules);

/// `step` must outlive it.
std::unique_ptr<step::Executable> make_executable(const step::Step& step, Layout layout,
                                                  const runtime::CudaDevice& device,
                                                  std::shared_ptr<runtime::ModuleCache> modules);

}  // namespace gridjit::cuda
