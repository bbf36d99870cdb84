// Lowers `<<` and `>>` to a product and a floored quotient of integers. So they have Python's
// values, and overflow is treated as it is in any other integer arithmetic.
#pragma once

#include <span>

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

/// `operands` are the integer and the count.
Number lower_shift(Draft& draft, bool is_left, std::span<const Number> operands,
                   frontend::Span span);

}  // namespace gridjit::lower
