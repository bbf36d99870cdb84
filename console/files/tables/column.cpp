#include "files/tables/column.hpp"

#include <algorithm>
#include <cmath>

#include "files/text.hpp"

namespace gridjit::console {

void DecimalMarks::note(const Cell& cell, std::size_t line, const std::string& text) {
  std::optional<Witness>& witness = cell.mark == '.' ? point : comma;
  has_ambiguous_comma = has_ambiguous_comma || (cell.is_ambiguous && cell.mark == ',');
  if (cell.mark != 0 && !cell.is_ambiguous && !witness) witness = {line, text};
}

void Column::add(const std::string& text, std::size_t line) {
  const Cell cell = read_cell(text);
  if (cell.is_text()) {
    table_->fail(line,
                 "{} in {} is not a number; correct it, leave it empty for NaN, or choose another "
                 "column",
                 quoted_excerpt(text), title_);
  }
  if (cell.kind == Cell::Kind::Unheld) {
    table_->fail(line, "no type holds {} in {}; write inf, or add .0 to have an integer rounded",
                 quoted_excerpt(text), title_);
  }
  const auto note = [&](std::optional<Witness>& witness) {
    if (!witness) witness = {line, text};
  };
  marks_.note(cell, line, text);
  if (cell.value < 0) note(first_negative_);
  if (cell.is_ambiguous) {
    Ambiguous& cells = cell.mark == '.' ? with_point_ : with_comma_;
    if (cells.rows.empty()) cells.first = {line, text};
    cells.rows.push_back(values_.size());
  } else if (cell.kind != Cell::Kind::Integer) {
    note(first_real_);
  } else if (std::abs(cell.value) >= 0x1p53) {
    wide_.emplace_back(values_.size(), cell.magnitude);
    // A long double holds every integer of 64 bits.
    const auto exact = static_cast<long double>(cell.magnitude);
    if (exact != std::abs(cell.value)) note(first_rounded_);
    exceeds_int64_ = exceeds_int64_ || (cell.value < 0 ? exact > 0x1p63L : exact >= 0x1p63L);
  }
  has_integer_ = has_integer_ || cell.kind == Cell::Kind::Integer;
  values_.push_back(cell.value);
}

/// The column's other numbers decide, or else those of the table.
char Column::decimal_mark(char own, const Ambiguous& cells, const DecimalMarks& of_table,
                          char separator) const {
  if (marks_.point || marks_.comma) return marks_.point ? '.' : ',';
  // Spreadsheets with decimal commas write these.
  const bool favours_commas = separator == ';' || separator == '\t';
  if (of_table.point && !of_table.comma) return '.';
  if (of_table.comma && !of_table.point && (own == ',' || favours_commas)) return ',';
  const bool is_plain = separator != ';' && !(favours_commas && has_integer_);
  const bool has_commas =
      of_table.comma || of_table.has_ambiguous_comma || marks_.has_ambiguous_comma;
  if (own == '.' && is_plain && !has_commas) return '.';
  std::string whole = cells.first.text;
  std::erase(whole, own);
  table_->fail(cells.first.line,
               "{} in {} could have decimals or thousands; write {}0 for decimals, or {} and the "
               "like without separators",
               quoted_excerpt(cells.first.text), title_, cells.first.text, whole);
}

void Column::settle(const DecimalMarks& of_table, char separator) {
  if (marks_.point && marks_.comma) {
    const auto [earlier, later] =
        std::ranges::minmax(*marks_.point, *marks_.comma, {}, &Witness::line);
    table_->fail(later.line,
                 "{} in {} has another decimal mark than {} on line {}; write them all one way",
                 quoted_excerpt(later.text), title_, quoted_excerpt(earlier.text), earlier.line);
  }
  for (const auto& [own, cells] : {std::pair(',', &with_comma_), std::pair('.', &with_point_)}) {
    if (cells->rows.empty()) continue;
    if (decimal_mark(own, *cells, of_table, separator) != own) {
      for (const std::size_t row : cells->rows) values_[row] = std::round(1000 * values_[row]);
    } else if (!first_real_) {
      first_real_ = cells->first;
    }
  }
}

template <class T>
void Column::copy_to(T* destination) const {
  if constexpr (std::is_integral_v<T>) {
    std::ranges::transform(values_, destination, [](double value) {
      return std::abs(value) < 0x1p53 ? static_cast<T>(value) : 0;
    });
    for (const auto& [row, magnitude] : wide_)
      destination[row] = static_cast<T>(values_[row] < 0 ? 0 - magnitude : magnitude);
  } else {
    std::ranges::copy(values_, destination);
  }
}

Array Column::join(const std::vector<Column>& columns) {
  const bool is_unsigned = std::ranges::any_of(columns, &Column::exceeds_int64_);
  const Witness* needs_reals = nullptr;
  for (const Column& column : columns) {
    if (column.first_negative_ && is_unsigned) needs_reals = &*column.first_negative_;
    if (column.first_real_) needs_reals = &*column.first_real_;
  }
  for (const Column& column : columns) {
    if (needs_reals == nullptr || !column.first_rounded_) continue;
    column.table_->fail(
        column.first_rounded_->line,
        "{} in {} would be rounded, since {} on line {} makes the array real; {}, or add .0 to "
        "allow rounding",
        quoted_excerpt(column.first_rounded_->text), column.title_,
        needs_reals->text.empty() ? "an empty cell" : quoted_excerpt(needs_reals->text),
        needs_reals->line, columns.size() > 1 ? "read the column alone" : "change that cell");
  }
  const std::size_t rows = columns.front().values_.size();
  Shape shape{static_cast<std::int64_t>(rows)};
  if (columns.size() > 1) shape.push_back(std::ssize(columns));
  const auto fill = [&]<class T>(T) {
    Array array = Array::empty(shape, dtype_of<T>(), Order::F);
    for (std::size_t c = 0; c < columns.size(); ++c)
      columns[c].copy_to(static_cast<T*>(array.data()) + c * rows);
    return array;
  };
  if (needs_reals != nullptr || rows == 0) return fill(0.0);
  return is_unsigned ? fill(std::uint64_t{}) : fill(std::int64_t{});
}

}  // namespace gridjit::console
