// Runs a kernel for small cells. Threads take stretches of the run.
#pragma once

#include <memory>

#include "engine/backends/cpu/cell_spec.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cpu {

/// `step` must outlive the result.
std::unique_ptr<step::Executable> compile_cells(const step::Step& step, CellShape shape,
                                                const runtime::CpuTarget& target,
                                                runtime::ModuleCache& modules);

}  // namespace gridjit::cpu
