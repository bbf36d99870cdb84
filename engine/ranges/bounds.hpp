// Checks subscripts before the launch, and words what kernels find.
#pragma once

#include "engine/ranges/ranges.hpp"

namespace gridjit::ranges {

/// Refuses it if it is out of bounds, unless a choice guards it or it is never reached.
void check_use(const ir::Program& program, const ir::Use& use, const Ranges& ranges,
               const frontend::Source& text);
bool wraps_far(const ir::Use& use, const Ranges& ranges);

void check_axis_lookups(const ir::Program& program, const Axes& axes, const frontend::Source& text);

/// Refuses a reduction that needs terms and has none.
void check_terms(const ir::Program& program, const ir::Scope& scope, const Ranges& ranges,
                 const frontend::Source& text);

/// A fault is its site, then the subscript plus kFaultBias, or 0 for one that is not whole. Below
/// every site, it is a scope that lacks terms, from kFirstTableFault on an unsorted table, and from
/// ir::kFirstCheckFault on a check.
inline constexpr std::int64_t kFirstTableFault = std::int64_t{1} << 32;
inline constexpr std::int64_t kFaultBias = std::int64_t{1} << 39;
constexpr std::int64_t fault_site(std::size_t read, std::size_t dimension) {
  return static_cast<std::int64_t>(32 * read + dimension + 1) * 2 * kFaultBias;
}

[[noreturn]] void refuse_fault(const ir::Program& program, const ir::Assignment& assignment,
                               std::int64_t fault, const Ranges& ranges,
                               const frontend::Source& text);

}  // namespace gridjit::ranges
