// Expands `<<` and `>>` to a product and a floored quotient of integers. So they have Python's
// values, and overflow is treated as it is in any other integer arithmetic.
#pragma once

#include <span>

#include "engine/passes/numbers/program_builder.hpp"

namespace gridjit::passes {

/// `operands` are the integer and the count.
Number expand_shift(ProgramBuilder& out, bool is_left, std::span<const Number> operands,
                    frontend::Span span);

}  // namespace gridjit::passes
