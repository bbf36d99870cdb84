// Cuts a table's text into rows of cells.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "failure.hpp"

namespace gridjit::console {

/// As a separator, it stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

struct TableText {
  std::string_view text;
  std::string path;
  std::size_t first_line = 1;

  template <class... Values>
  [[noreturn]] void fail(std::size_t line, fmt::format_string<Values...> pattern,
                         Values&&... values) const {
    refuse("{}, line {}: {}", in_quotes(path), line,
           fmt::format(pattern, std::forward<Values>(values)...));
  }
};

struct Row {
  std::size_t line = 0;
  std::string_view text{};  ///< Of its first line.
  /// Without their quotes, and the blanks around them. A comment has none.
  std::vector<std::string> cells{};
  bool is_comment = false;
  bool has_stray_quote = false;

  /// The count of its cells, less the empty ones at its end.
  [[nodiscard]] std::size_t filled() const;
};

/// A cell that starts with a quote runs to a quote that only blanks part from a separator or a
/// line's end, and within it two quotes are one: `1, "a, ""b""" ,2` has the cells `1`, `a, "b"` and
/// `2`. Any other quote, as in `5" disc`, is text, unless the row spans lines. Lines end in '\n'
/// alone.
class RowReader {
 public:
  RowReader(const TableText& table, char separator);

  /// Null at the end. The row lasts until the next call.
  const Row* next();

 private:
  enum class Quotes : std::uint8_t { Lenient, Strict };

  std::string_view take_line();
  [[nodiscard]] bool ends_cell(char c) const;
  [[nodiscard]] std::string_view unpadded(std::string_view text) const;
  /// These cut what they read from `text`, and return false at a quote that is open or misplaced.
  bool take_cells(std::string_view& text, Quotes quotes);
  bool take_plain_cell(std::string_view& text, Quotes quotes);
  bool take_quoted_cell(std::string_view& text, Quotes quotes);
  void read_across_lines(std::string_view text);
  void add_cell(std::string_view text);

  std::string_view rest_;
  std::size_t next_line_;
  char separator_;
  Row row_;
  std::size_t count_ = 0;  ///< Of the row's cells so far. The strings of the last row serve again.
};

void refuse_stray_quote(const TableText& table, const Row& row);

std::vector<std::string> cells_of(std::string_view line, char separator);

/// Without the blanks around it.
std::string_view stripped(std::string_view text);

/// Without the signs that make a line a comment.
std::string_view uncommented(std::string_view line);

}  // namespace gridjit::console
