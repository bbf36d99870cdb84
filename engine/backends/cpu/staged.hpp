// The kernel that serves any step: a function for each stage, and a schedule of them for each
// shape.
#pragma once

#include <memory>

#include "engine/step/work.hpp"
#include "runtime/cpu_target.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cpu {

/// `step` must outlive the result.
std::unique_ptr<step::Executable> compile_stages(const step::Step& step, const step::Work& work,
                                                 const runtime::CpuTarget& target,
                                                 runtime::ModuleCache& modules);

}  // namespace gridjit::cpu
