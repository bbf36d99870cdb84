#include "files/tables/read_table.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "files/tables/column.hpp"
#include "files/tables/data_rows.hpp"
#include "files/tables/layout.hpp"
#include "files/tables/names.hpp"
#include "files/text.hpp"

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

/// An oscilloscope may head its columns `x-axis,2,3`, by the numbers of its channels.
void refuse_number_as_name(const TableText& table, const Row& top, const Layout& layout,
                           std::size_t place) {
  if (layout.headings.empty() || top.line + 1 < layout.headings.front().line || !layout.fits(top))
    return;
  const auto named = std::ranges::find(top.cells, std::to_string(place));
  if (named == top.cells.end() || top.cells[place] == *named) return;
  table.fail(top.line,
             "{} could be the number of a column or the name of column {}; give the columns names "
             "that are no numbers",
             place, named - top.cells.begin());
}

Sample sample_for_column(const TableText& table, const std::optional<std::string>& column) {
  std::optional<Sample> lone = column ? sample_of_lone_column(table, *column) : std::nullopt;
  return lone ? std::move(*lone) : sample_with_best_separator(table);
}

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
  const Sample sample = declared ? Sample(table, *declared) : sample_for_column(table, column);
  const bool is_place = column && as_place(*column).value_or(sample.width) < sample.width;
  const Layout layout = find_layout(table, sample, is_place ? std::nullopt : column);

  const std::size_t first = column ? place_of_column(table, layout, *column) : 0;
  if (is_place) refuse_number_as_name(table, sample.rows.front(), layout, first);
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
