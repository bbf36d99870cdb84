#include "files/tables/read_table.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "files/tables/column.hpp"
#include "files/tables/layout.hpp"
#include "files/tables/names.hpp"
#include "files/text.hpp"
#include "job.hpp"

namespace gridjit::console {
namespace {

/// Removes Excel's first line `sep=;`, and returns what it declares.
std::optional<char> take_declared_separator(TableText& table) {
  const std::string_view whole = table.text.substr(0, table.text.find('\n'));
  const std::string_view line = whole.substr(whole.starts_with('"') ? 1 : 0);
  constexpr std::size_t kLength = sizeof "sep=" - 1;
  if (line.size() <= kLength || (!line.starts_with("sep=") && !line.starts_with("SEP=")))
    return std::nullopt;
  table.text.remove_prefix(std::min(whole.size() + 1, table.text.size()));
  ++table.first_line;
  return line[kLength];
}

std::optional<std::size_t> as_place(const std::string& column) {
  std::size_t place = 0;
  const char* const end = column.data() + column.size();
  const auto [stop, error] = std::from_chars(column.data(), end, place);
  return stop == end && error == std::errc() ? std::optional(place) : std::nullopt;
}

std::string listed_names(const Row& heading) {
  constexpr std::size_t kMostNames = 30;
  std::vector<std::string> names;
  for (const std::string& name : heading.cells | std::views::take(heading.filled()))
    names.push_back(quoted_excerpt(name));
  if (names.size() > kMostNames)
    names.erase(names.begin() + kMostNames, names.end() - 1)[-1] = "...";
  return fmt::format("{}", fmt::join(names, ", "));
}

std::optional<std::size_t> place_among(const TableText& table, const std::vector<Row>& headings,
                                       const std::string& name) {
  std::map<std::size_t, std::size_t> lines;
  for (const Row& heading : headings) {
    for (const std::size_t place : places_of_name(heading, name))
      lines.emplace(place, heading.line);
  }
  if (lines.size() > 1) {
    table.fail(lines.begin()->second,
               "{} could be column {} or column {}; rename one, or choose by number, as in :{}",
               in_quotes(name), lines.begin()->first, lines.rbegin()->first, lines.begin()->first);
  }
  return lines.empty() ? std::nullopt : std::optional(lines.begin()->first);
}

std::size_t place_of_column(const TableText& table, const Layout& layout,
                            const std::string& column) {
  const std::optional<std::size_t> number = as_place(column);
  if (number && *number < layout.width) return *number;
  for (const std::vector<Row>* headings : {&layout.headings, &layout.commented_headings}) {
    if (const std::optional<std::size_t> place = place_among(table, *headings, column))
      return *place;
  }
  std::vector<std::string> names;
  for (const Row& heading : layout.headings.empty() ? layout.commented_headings : layout.headings)
    names.push_back(fmt::format("line {} has {}", heading.line, listed_names(heading)));
  if (names.empty())
    names.push_back(fmt::format("no row above line {} has a name for each", layout.model_line));
  refuse("{} has no column {}; its columns are numbered from 0 to {}, and {}",
         in_quotes(table.path), in_quotes(column), layout.width - 1, fmt::join(names, ", and "));
}

/// Hands on the rows of data, and refuses any other row that might be one.
class DataRows {
 public:
  DataRows(const TableText& table, const Layout& layout)
      : table_(table), layout_(layout), reader_(table, layout.separator) {}

  /// Null at the end.
  const Row* next() {
    while (const Row* row = reader_.next()) {
      stop_if_interrupted();
      refuse_stray_quote(table_, *row);
      if (row->line >= layout_.data_line && is_data(*row)) return row;
    }
    if (last_) refuse_totals(*last_);
    if (last_ && is_wordy_) refuse_lone_text(*last_);
    return nullptr;
  }

 private:
  bool is_data(const Row& row) {
    if (row.is_comment) {
      refuse_doubtful_comment(row);
      return false;
    }
    // pandas writes "" for a NaN that is alone in its row.
    if (row.filled() == 0 && (layout_.width > 1 || row.cells.size() != 1)) {
      if (gap_ == 0) gap_ = row.line;
      return false;
    }
    // Where the first column is text, only an empty row tells a footer from a row that is cut
    // short.
    if ((layout_.is_numeric[0] || gap_ != 0) && layout_.is_remark(row)) {
      if (!remark_) remark_ = row;
      return false;
    }
    if (remark_) {
      table_.fail(remark_->line, "{} stands among the rows of data; remove it, or put # before it",
                  quoted_excerpt(remark_->text));
    }
    if (!layout_.fits(row)) refuse_ragged(row);
    // Words in the first column, or in the first row, put the whole row in doubt.
    refuse_labels(row, last_ ? 1 : layout_.width);
    if (gap_ != 0 && last_ && layout_.width == 1)
      table_.fail(gap_,
                  "an empty line in one column could be a missing value; write nan, or remove it");
    if (gap_ != 0 ? last_.has_value() : !last_ && layout_.headings.empty()) refuse_lone_text(row);
    // Prose has more words than the names above it.
    is_wordy_ =
        last_ && std::ranges::count(row.cells[0], ' ') > std::ranges::count(last_->cells[0], ' ');
    gap_ = 0;
    last_ = row;
    return true;
  }

  [[noreturn]] void refuse_ragged(const Row& row) const {
    const bool is_long = row.filled() > layout_.width;
    const std::size_t count = is_long ? row.filled() : row.cells.size();
    table_.fail(row.line, "{} has {} cell{}, but line {} has {}; {}", quoted_excerpt(row.text),
                count, count == 1 ? "" : "s", layout_.model_line, layout_.width,
                !is_long                   ? "write nan for each missing value"
                : layout_.separator == ',' ? "put a cell that has a comma in quotes"
                                           : "put a cell that has a separator in quotes");
  }

  void refuse_labels(const Row& row, std::size_t columns) const {
    for (std::size_t c = 0; c < columns; ++c) {
      if (!layout_.is_numeric[c] || read_cell(row.cells[c]).kind != Cell::Kind::Label) continue;
      table_.fail(row.line,
                  "{} in column {} is not a number; correct it, or put # before a row that is no "
                  "data{}",
                  quoted_excerpt(row.cells[c]), c,
                  last_ ? "" : ". If it is the header, choose a column by its name");
    }
  }

  /// A spreadsheet pads a title or a footer with separators.
  void refuse_lone_text(const Row& row) const {
    if (layout_.width == 1 || row.filled() != 1 || !read_cell(row.cells[0]).is_text()) return;
    table_.fail(row.line,
                "{} could be a remark or a row without values; put # before it, or write nan in it",
                quoted_excerpt(row.cells[0]));
  }

  void refuse_totals(const Row& row) const {
    refuse_labels(row, layout_.width);
    const Row first{.cells = {row.cells[0]}};
    const auto starts_row = [&](const char* word) { return !places_of_name(first, word).empty(); };
    if (row.cells[0].ends_with(':') ||
        std::ranges::any_of(std::array{"total", "totals", "grand total", "sum", "mean", "average"},
                            starts_row)) {
      table_.fail(row.line, "{} looks like a summary, not data; put # before it, or rename it",
                  quoted_excerpt(row.text));
    }
  }

  /// Where the first column is text, it may hold #1 or #ff0000.
  void refuse_doubtful_comment(const Row& comment) const {
    const std::string_view text = uncommented(comment.text);
    if (layout_.is_numeric[0] || text.starts_with(' ')) return;
    const SampledRow row(Row{.cells = cells_of(text, layout_.separator)});
    if (!row.has_number || !layout_.fits(row)) return;
    table_.fail(comment.line,
                "{} could be a comment or data; put a space after a comment's sign, or the cell in "
                "quotes",
                quoted_excerpt(comment.text));
  }

  const TableText& table_;
  const Layout& layout_;
  RowReader reader_;
  std::optional<Row> last_;
  std::optional<Row> remark_;  ///< The first, which is a footer unless data follows.
  std::size_t gap_ = 0;        ///< The first empty line since the last row of data.
  bool is_wordy_ = false;      ///< Of the first cell of that row.
};

DecimalMarks decimal_marks_of(const Sample& sample, const Layout& layout) {
  DecimalMarks marks;
  for (const SampledRow& row : sample.rows) {
    if (row.line < layout.data_line || !layout.fits(row)) continue;
    for (std::size_t c = 0; c < layout.width; ++c) {
      if (layout.is_numeric[c]) marks.note(row.values[c], row.line, row.cells[c]);
    }
  }
  return marks;
}

}  // namespace

Array parse_table(std::string_view bytes, const std::string& path,
                  const std::optional<std::string>& column) {
  const std::string text = decode_text(bytes, path);
  TableText table{text, path};
  const std::optional<char> declared = take_declared_separator(table);
  const Sample sample = declared ? Sample(table, *declared) : sample_with_best_separator(table);
  const bool is_place = column && as_place(*column).value_or(sample.width) < sample.width;
  const Layout layout = find_layout(table, sample, is_place ? std::nullopt : column);

  const std::size_t first = column ? place_of_column(table, layout, *column) : 0;
  std::vector<Column> columns;
  for (std::size_t c = first; c < (column ? first + 1 : layout.width); ++c) {
    columns.emplace_back(
        table, "column " + (column && !is_place ? in_quotes(*column) : std::to_string(c)));
  }
  DataRows rows(table, layout);
  while (const Row* row = rows.next()) {
    for (std::size_t c = 0; c < columns.size(); ++c)
      columns[c].add(row->cells[first + c], row->line);
  }
  const DecimalMarks marks = decimal_marks_of(sample, layout);
  // One column shows no separator, so it may come from a spreadsheet with decimal commas.
  const char separator = layout.width == 1 && !declared ? '\t' : layout.separator;
  for (Column& each : columns) each.settle(marks, separator);
  return Column::join(columns);
}

}  // namespace gridjit::console
