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

/// Words an error value that a kernel has found.
[[noreturn]] void refuse_error_value(const ir::Program& program, const ir::Assignment& assignment,
                                     std::int64_t error, const Ranges& ranges,
                                     const frontend::Source& text);

}  // namespace gridjit::ranges
