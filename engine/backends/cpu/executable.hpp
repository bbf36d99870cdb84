// Compiles a step for the CPU and runs it on threads.
#pragma once

#include <memory>

#include "engine/backends/cpu/layout.hpp"
#include "engine/step/step.hpp"
#include "runtime/cpu_target.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cpu {

/// `step` must outlive the result, which suits every loop order.
std::unique_ptr<step::Executable> make_executable(const step::Step& step, const Layout& layout,
                                                  const runtime::CpuTarget& target,
                                                  runtime::ModuleCache& modules);

}  // namespace gridjit::cpu
