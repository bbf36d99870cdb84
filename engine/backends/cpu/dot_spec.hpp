// Dot products of many long rows, as in `c[i] = sum(a[i,k]*b[k] for k)`.
//
// The lanes of a vector run along k, and four rows pass side by side. A core fetches four streams
// from memory faster than one, and each vector of b that it loads serves them all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "engine/backends/cpu/kernel_spec.hpp"
#include "engine/backends/cpu/stage_abi.hpp"
#include "engine/step/work.hpp"
#include "runtime/llvm_compiler.hpp"

namespace gridjit::cpu {

struct DotShape {
  static constexpr std::int64_t kRows = 4;
  static constexpr std::size_t kMostOutputs = 2;

  std::size_t row_index = 0;
  std::size_t term_index = 0;
  std::int64_t lanes = 1;

  friend bool operator==(const DotShape&, const DotShape&) = default;
};

/// Nothing unless the step sums cheap terms along rows that lie in order.
std::optional<DotShape> choose_dot_shape(const step::Step& step, const step::Work& work,
                                         const runtime::CpuTarget& target);

/// Sums `length` terms, which are at least a block. `totals` are by output and row.
using DotFunction = void(const Operand* loads, const ir::Bits* uniforms, double* totals,
                         std::int64_t length);
inline constexpr const char* kDotFunction = "dots";

std::string emit_dots(const KernelSpec& spec, const DotShape& shape, runtime::CodeFormat format);

}  // namespace gridjit::cpu
