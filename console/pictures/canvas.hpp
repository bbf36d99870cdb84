// A sheet of characters as wide as a terminal.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pictures/colours.hpp"
#include "terminal.hpp"

namespace gridjit::console {

/// How many columns a terminal gives the text.
int columns_of(std::string_view text);

class Canvas {
 public:
  struct Cell {
    std::string glyph = " ";
    std::optional<Rgb> ink{};
    std::optional<Rgb> paper{};
  };

  explicit Canvas(const Terminal& terminal) : terminal_(terminal) {}

  [[nodiscard]] const Terminal& terminal() const { return terminal_; }
  /// It grows downwards as it is drawn on.
  [[nodiscard]] int rows() const { return static_cast<int>(cells_.size()); }
  /// Whichever the terminal can show.
  [[nodiscard]] const char* glyph(const char* unicode, const char* ascii) const {
    return terminal_.has_unicode ? unicode : ascii;
  }

  void put(int column, int row, Cell cell);
  /// Text that is wider than `room` ends in an ellipsis.
  void write(int column, int row, std::string_view text, int room);
  /// On new rows, after a sample if there is one. It breaks lines at blanks where it can.
  void add_note(std::string_view text, const std::optional<Cell>& sample = std::nullopt);

  [[nodiscard]] std::string render() const;

 private:
  Terminal terminal_;
  std::vector<std::vector<Cell>> cells_;
};

}  // namespace gridjit::console
