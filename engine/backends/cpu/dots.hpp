// Runs the dot products of many rows. Threads take groups of rows, each over all its terms.
#pragma once

#include <memory>

#include "engine/backends/cpu/dot_spec.hpp"
#include "runtime/module_cache.hpp"

namespace gridjit::cpu {

/// `step` must outlive the result.
std::unique_ptr<step::Executable> compile_dots(const step::Step& step, const DotShape& shape,
                                               const runtime::CpuTarget& target,
                                               runtime::ModuleCache& modules);

}  // namespace gridjit::cpu
