// The first rows of a table, as one separator cuts them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "files/tables/cell.hpp"
#include "files/tables/rows.hpp"

namespace gridjit::console {

struct SampledRow : Row {
  explicit SampledRow(const Row& row);

  std::vector<Cell> values;
  bool has_number = false;
};

struct Sample {
  Sample(const TableText& table, char its_separator);
  Sample(Sample&&) = default;  // A copy would point to the rows of the original.

  char separator;
  std::vector<SampledRow> rows;  ///< Neither empty ones nor comments.
  std::vector<Row> comments;
  /// The commonest count of cells among the rows that have numbers. The rest is about such rows.
  std::size_t width = 0;
  std::size_t count = 0;
  std::size_t digits = 0;  ///< In their numbers. The right separator leaves the fewest in text.
  bool has_text = false;
  const SampledRow* first = nullptr;
  const SampledRow* first_with_comma = nullptr;  ///< In a number.
  std::string_view header;                       ///< The line above them, if it has as many cells.

  /// Above one column, any line would do, so that shows nothing.
  [[nodiscard]] bool has_header() const { return width > 1 && !header.empty(); }
};

/// If `name` is the whole line above the numbers, there is one column, and 1,5 is one number.
std::optional<Sample> sample_of_lone_column(const TableText& table, const std::string& name);

/// The sample for the separator that makes the most sense. It refuses a table in which two do.
Sample sample_with_best_separator(const TableText& table);

}  // namespace gridjit::console
