// Where a table's header and its data lie.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "files/tables/sample.hpp"

namespace gridjit::console {

struct Layout {
  char separator = ',';
  std::size_t width = 0;           ///< Without the empty columns that trailing separators make.
  std::size_t model_line = 0;      ///< One that has the right count of cells.
  std::size_t data_line = 0;       ///< The lines before it are a title, the header and units.
  std::vector<bool> is_numeric{};  ///< Whether a column has mostly numbers.
  /// The rows that may name the columns, from the top down: a title cannot be told from the header
  /// by its look, nor that from units. Comments serve only where these lack a name.
  std::vector<Row> headings{};
  std::vector<Row> commented_headings{};

  [[nodiscard]] bool fits(const Row& row) const {
    return row.cells.size() >= width && row.filled() <= width;
  }
  /// Whether it is prose such as a title or a footer, and can be no row of data.
  [[nodiscard]] bool is_remark(const Row& row) const;
};

/// `name` is that of the wanted column, if it has one. It shows that `x,2020,2021` is a header.
Layout find_layout(const TableText& table, const Sample& sample,
                   const std::optional<std::string>& name);

}  // namespace gridjit::console
