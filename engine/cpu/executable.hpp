// Compiles a step for the CPU and runs it on threads.
#pragma once

#include <memory>

#include "engine/ir/step.hpp"
#include "engine/plan/layout.hpp"
#include "runtime/cpu_target.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cpu {

/// `step` must outlive the result, which suits every loop order.
std::unique_ptr<plan::Executable> make_executable(const ir::Step& step, const plan::Layout& layout,
                                                  const runtime::CpuTarget& target,
                                                  runtime::ModuleCache& modules);

}  // namespace gridjit::cpu
