// Reads numeric literals, whatever the locale.
#pragma once

#include <cstdint>

#include "frontend/source.hpp"
#include "frontend/syntax.hpp"

namespace gridjit::frontend {

struct ScannedNumber {
  Literal literal;
  std::uint32_t end = 0;
};

/// Reads the longest number at `begin`, where there is a digit, or a point and a digit.
ScannedNumber scan_number(const Source& source, std::uint32_t begin);

/// Where the letters and digits from `begin` end.
std::uint32_t end_of_word(const Source& source, std::uint32_t begin);

}  // namespace gridjit::frontend
