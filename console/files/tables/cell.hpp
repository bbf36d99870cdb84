// What the text of one cell means.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

namespace gridjit::console {

struct Cell {
  enum class Kind : std::uint8_t {
    Missing,  ///< Empty, or a word such as NA.
    Integer,  ///< Digits alone, whose magnitude fits 64 bits.
    Real,
    Unheld,  ///< A real past the range of float64, or a longer integer that float64 would round.
    Label,   ///< Text that might be a name or a unit.
    Garbled  ///< Text that starts like a number, as 12%, <0.5 and #DIV/0! do.
  };

  Kind kind = Kind::Missing;
  double value = std::numeric_limits<double>::quiet_NaN();
  std::uint64_t magnitude = 0;  ///< Of an integer.
  /// The decimal mark that its spelling implies, if any: ',' for both 1,5 and 1.234.567.
  char mark = 0;
  /// Whether that mark might as well separate thousands, as in 1,234.
  bool is_ambiguous = false;

  [[nodiscard]] bool is_text() const { return kind == Kind::Label || kind == Kind::Garbled; }
  [[nodiscard]] bool is_number() const { return kind != Kind::Missing && !is_text(); }
};

/// `text` has no blanks around it.
Cell read_cell(std::string_view text);

}  // namespace gridjit::console
