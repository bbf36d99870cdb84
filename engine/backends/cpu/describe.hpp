// The CPU's lines of `gridjit show plan`, for each kind of kernel.
#pragma once

#include <string>

#include "engine/backends/cpu/cell_spec.hpp"
#include "engine/backends/cpu/contraction_spec.hpp"
#include "engine/backends/cpu/dot_spec.hpp"
#include "engine/backends/plan_text.hpp"

namespace gridjit::cpu {

std::string describe_tiles(const backends::PlanText& plan, const runtime::CpuTarget& target);
std::string describe_contraction(const backends::PlanText& plan, const ContractionSpec& spec);
std::string describe_dots(const backends::PlanText& plan, const DotShape& shape,
                          const runtime::CpuTarget& target);
std::string describe_cells(const backends::PlanText& plan, const CellShape& shape,
                           const runtime::CpuTarget& target);

}  // namespace gridjit::cpu
