// Runs a reduction in register tiles. Threads take blocks of its results, each over all the terms.
#pragma once

#include <memory>

#include "engine/backends/cpu/contraction_spec.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cpu {

/// `step` must outlive the result.
std::unique_ptr<step::Executable> compile_contraction(const step::Step& step,
                                                      const RegisterTile& tile,
                                                      const runtime::CpuTarget& target,
                                                      runtime::ModuleCache& modules);

}  // namespace gridjit::cpu
