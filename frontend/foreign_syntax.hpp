// What to tell a user whose text has the syntax of another language, or reads differently in
// several.
#pragma once

#include <string>
#include <string_view>

#include "frontend/syntax.hpp"

namespace gridjit::frontend {

/// For a word such as `return` before an operand; empty if it is an ordinary name.
std::string_view advice_for_leading_word(std::string_view word);

/// Likewise for one such as `mod` after an operand.
std::string_view advice_for_joining_word(std::string_view word);

/// For `name=` at the start of an argument. In the first, it is likely to be meant as a comparison.
std::string explain_named_argument(std::string_view name, bool is_first);

/// Refuses the infix `operation` if it or an operand is a shift, and C, Python and Julia would
/// read it differently.
void refuse_doubtful_shift(const Syntax& syntax, const Expr& operation);

}  // namespace gridjit::frontend
