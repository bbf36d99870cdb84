// The CUDA part of a plan's listing: which kernel a step takes, and how it is launched.
#pragma once

#include <string>

#include "engine/backends/cuda/placement.hpp"
#include "engine/backends/plan_text.hpp"
#include "runtime/cuda_device.hpp"

namespace gridjit::cuda {

std::string describe_launches(const backends::PlanText& plan, const Layout& layout,
                              const Placement& placement, const runtime::GpuSpeed& gpu);

}  // namespace gridjit::cuda
