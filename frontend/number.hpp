// Reads numeric literals, whatever the locale.
#pragma once

#include <cstdint>

#include "frontend/source.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::frontend {

/// The end of the longest number at `begin`, where there is a digit, or a point and a digit.
std::uint32_t end_of_number(std::string_view text, std::uint32_t begin);

/// Refuses a number that is out of range, or that other languages would read further.
Literal read_number(const Source& source, Span number);

/// For a number such as `2j`, whose `doubtful_name` is in use as a name.
[[noreturn]] GRIDJIT_API void refuse_doubtful_literal(const Source& source, const Expr& number);

}  // namespace gridjit::frontend
