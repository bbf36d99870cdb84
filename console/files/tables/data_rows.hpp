// Tells a table's rows of data from its remarks, comments and totals.
#pragma once

#include <cstddef>
#include <optional>

#include "files/tables/layout.hpp"

namespace gridjit::console {

/// Hands on the rows of data, and refuses any other row that might be one.
class DataRows {
 public:
  DataRows(const TableText& table, const Layout& layout)
      : table_(table), layout_(layout), reader_(table, layout.separator) {}

  /// Null at the end.
  const Row* next();

 private:
  bool is_data(const Row& row);
  /// Whether it would be a footer or a total, if no data followed. `above` starts the row before.
  [[nodiscard]] bool breaks_pattern(const Row& row, const std::string& above) const;
  [[noreturn]] void refuse_ragged(const Row& row) const;
  void refuse_labels(const Row& row, std::size_t columns) const;
  void refuse_lone_text(const Row& row) const;
  void refuse_as_last(const Row& row) const;
  void refuse_doubtful_comment(const Row& comment) const;

  const TableText& table_;
  const Layout& layout_;
  RowReader reader_;
  std::optional<Row> last_;
  std::optional<Row> remark_;   ///< The first, which is a footer unless data follows.
  std::size_t gap_ = 0;         ///< The first empty line since the last row of data.
  bool is_odd_ = false;         ///< Whether that row breaks the pattern of those above it.
  bool has_lone_text_ = false;  ///< Whether some row of data has no more than its first cell.
};

}  // namespace gridjit::console
