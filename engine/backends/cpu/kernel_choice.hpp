// Which kind of kernel a step takes. Its extents and strides alone decide, so the order of a sum
// does not depend on which kernels have been compiled so far.
#pragma once

#include <variant>

#include "engine/backends/cpu/cell_spec.hpp"
#include "engine/backends/cpu/contraction_spec.hpp"
#include "engine/backends/cpu/dot_spec.hpp"

namespace gridjit::cpu {

struct InStages {
  friend bool operator==(const InStages&, const InStages&) = default;
};
using KernelChoice = std::variant<InStages, RegisterTile, DotShape, CellShape>;

inline KernelChoice choose_kernel(const step::Step& step, const step::Work& work,
                                  const runtime::CpuTarget& target) {
  if (!step.sequel.folds.empty()) return InStages{};
  if (const std::optional<RegisterTile> tile = choose_register_tile(step, work, target))
    return *tile;
  if (const std::optional<DotShape> shape = choose_dot_shape(step, work, target)) return *shape;
  if (std::optional<CellShape> shape = choose_cell_shape(step, work, target))
    return std::move(*shape);
  return InStages{};
}

}  // namespace gridjit::cpu
