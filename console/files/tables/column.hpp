// Gathers the numbers of one column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gridjit/array.hpp>

#include "files/tables/cell.hpp"
#include "files/tables/rows.hpp"

namespace gridjit::console {

/// A cell that a message may have to name.
struct Witness {
  std::size_t line = 0;
  std::string text;
};

/// Which decimal marks some cells prove.
struct DecimalMarks {
  std::optional<Witness> point{};
  std::optional<Witness> comma{};
  bool has_ambiguous_comma = false;

  void note(const Cell& cell, std::size_t line, const std::string& text);
};

class Column {
 public:
  /// `title` names it in messages.
  Column(const TableText& table, std::string title) : table_(&table), title_(std::move(title)) {}

  void add(const std::string& text, std::size_t line);
  /// Decides whether its cells such as 1,234 have decimals or thousands.
  void settle(const DecimalMarks& of_table, char separator);

  /// A vector for one column, and otherwise rows by columns. It holds integers if all cells are.
  static Array join(const std::vector<Column>& columns);

 private:
  /// The rows whose only mark could be either.
  struct Ambiguous {
    std::vector<std::size_t> rows{};
    Witness first{};
  };

  [[nodiscard]] char decimal_mark(char own, const Ambiguous& cells, const DecimalMarks& of_table,
                                  char separator) const;
  template <class T>
  void copy_to(T* destination) const;

  const TableText* table_;
  std::string title_;
  std::vector<double> values_;
  /// The rows and magnitudes of the integers that `values_` may have rounded.
  std::vector<std::pair<std::size_t, std::uint64_t>> wide_;
  std::optional<Witness> first_rounded_;
  std::optional<Witness> first_real_;  ///< Or missing.
  std::optional<Witness> first_negative_;
  bool has_integer_ = false;
  bool exceeds_int64_ = false;
  DecimalMarks marks_;
  Ambiguous with_point_;
  Ambiguous with_comma_;
};

}  // namespace gridjit::console
