// Cuts a table's text into rows of cells.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <csv.h>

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

class RowReader {
 public:
  RowReader(const TableText& table, char separator);
  ~RowReader();
  RowReader(const RowReader&) = delete;
  RowReader& operator=(const RowReader&) = delete;

  /// Null at the end. The row lasts until the next call.
  const Row* next();

 private:
  std::string_view take_line();
  /// It returns whether libcsv found no fault.
  bool feed(std::string_view line);
  void read_across_lines();
  void add_cell(const char* text, std::size_t size);

  std::string_view rest_;
  std::size_t next_line_;
  char separator_;
  csv_parser parser_{};
  Row row_;
  std::size_t count_ = 0;  ///< Of the row's cells so far. The strings of the last row serve again.
  bool has_ended_ = false;
};

void refuse_stray_quote(const TableText& table, const Row& row);

std::vector<std::string> cells_of(std::string_view line, char separator);

/// Without the blanks around it.
std::string_view stripped(std::string_view text);

/// Without the signs that make a line a comment.
std::string_view uncommented(std::string_view line);

}  // namespace gridjit::console
