#include "files/tables/rows.hpp"

#include <algorithm>

#include "files/tables/cell.hpp"
#include "files/text.hpp"

namespace gridjit::console {
namespace {

bool is_comment_line(std::string_view line) {
  line = stripped(line);
  if (!line.starts_with('#'))
    return line.substr(0, 1).find_first_of("%!@") == 0 || line.starts_with("//");
  // A spreadsheet's #N/A or #DIV/0! starts a row of data.
  std::string_view word = line.substr(0, line.find_first_of(",;|\t "));
  const bool is_capitals = std::ranges::none_of(word, [](char c) { return c >= 'a' && c <= 'z'; });
  return !is_capitals || word.size() < 3 || word.starts_with("#!") ||
         read_cell(word).kind == Cell::Kind::Label;
}

}  // namespace

std::size_t Row::filled() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

std::string_view stripped(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  const auto is_blank = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(kNoBreakSpace)))
    text.remove_prefix(is_blank(text.front()) ? 1 : kNoBreakSpace.size());
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(kNoBreakSpace)))
    text.remove_suffix(is_blank(text.back()) ? 1 : kNoBreakSpace.size());
  return text;
}

std::string_view uncommented(std::string_view line) {
  line = stripped(line);
  return line.substr(std::min(line.find_first_not_of("#%/!@"), line.size()));
}

RowReader::RowReader(const TableText& table, char separator)
    : rest_(table.text), next_line_(table.first_line), separator_(separator) {}

std::string_view RowReader::take_line() {
  const std::string_view line = rest_.substr(0, rest_.find('\n'));
  rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
  ++next_line_;
  return line;
}

bool RowReader::ends_cell(char c) const {
  return c == separator_ || c == '\n' || (c == '\t' && separator_ == kBlanks);
}

std::string_view RowReader::unpadded(std::string_view text) const {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t') && !ends_cell(text.front()))
    text.remove_prefix(1);
  return text;
}

void RowReader::add_cell(std::string_view text) {
  if (count_ == row_.cells.size()) row_.cells.emplace_back();
  row_.cells[count_++] = stripped(text);
}

bool RowReader::take_plain_cell(std::string_view& text, Quotes quotes) {
  std::size_t size = 0;
  while (size < text.size() && !ends_cell(text[size])) ++size;
  const std::string_view cell = text.substr(0, size);
  text.remove_prefix(size);
  if (quotes == Quotes::Strict && cell.find('"') != std::string_view::npos) return false;
  if (!cell.empty() || separator_ != kBlanks) add_cell(cell);
  return true;
}

bool RowReader::take_quoted_cell(std::string_view& text, Quotes quotes) {
  std::string cell;
  text.remove_prefix(1);
  for (std::size_t quote = 0; (quote = text.find('"')) != std::string_view::npos; cell += '"') {
    cell += text.substr(0, quote);
    text.remove_prefix(quote + 1);
    if (text.starts_with('"')) {
      text.remove_prefix(1);
    } else if (const std::string_view after = unpadded(text);
               after.empty() || ends_cell(after[0])) {
      text = after;
      if (separator_ == kBlanks) std::ranges::replace(cell, '\t', ' ');
      add_cell(cell);
      return true;
    } else if (quotes == Quotes::Strict) {
      return false;
    }
  }
  text.remove_prefix(text.size());
  return false;
}

bool RowReader::take_cells(std::string_view& text, Quotes quotes) {
  for (count_ = 0;; text.remove_prefix(1)) {
    text = unpadded(text);
    if (!(text.starts_with('"') ? take_quoted_cell(text, quotes) : take_plain_cell(text, quotes)))
      return false;
    if (text.empty() || text.front() == '\n') return true;
  }
}

/// A quote that is opened by mistake would swallow the rows below, so here the rules are strict.
void RowReader::read_across_lines(std::string_view text) {
  row_.has_stray_quote = !take_cells(text, Quotes::Strict);
  while (!rest_.empty() && rest_.size() >= text.size()) take_line();
}

const Row* RowReader::next() {
  if (rest_.empty()) return nullptr;
  const std::string_view from_row = rest_;
  row_.line = next_line_;
  row_.text = take_line();
  row_.is_comment = is_comment_line(row_.text);
  row_.has_stray_quote = false;
  count_ = 0;
  std::string_view line = row_.text;
  if (!row_.is_comment && !stripped(line).empty() && !take_cells(line, Quotes::Lenient))
    read_across_lines(from_row);
  row_.cells.resize(count_);
  if (separator_ == kBlanks) row_.cells.erase(std::ranges::find(row_.cells, "#"), row_.cells.end());
  return &row_;
}

void refuse_stray_quote(const TableText& table, const Row& row) {
  if (row.has_stray_quote)
    table.fail(row.line, "a quote in {} is not closed; close it or remove it",
               quoted_excerpt(row.text));
}

std::vector<std::string> cells_of(std::string_view line, char separator) {
  RowReader reader({line, {}}, separator);
  const Row* row = reader.next();
  return row != nullptr ? row->cells : std::vector<std::string>();
}

}  // namespace gridjit::console
