#include "files/tables/rows.hpp"

#include <algorithm>

#include "files/tables/cell.hpp"
#include "files/text.hpp"

namespace gridjit::console {
namespace {

constexpr unsigned char kLenient = CSV_EMPTY_IS_NULL;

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
    : rest_(table.text), next_line_(table.first_line), separator_(separator) {
  constexpr std::size_t kBufferStep = std::size_t{1} << 16U;
  csv_init(&parser_, kLenient);
  csv_set_delim(&parser_, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser_, kBufferStep);
  // Otherwise, a quote followed by a blank would not end a cell.
  if (separator == kBlanks) csv_set_space_func(&parser_, [](unsigned char) { return 0; });
}

RowReader::~RowReader() { csv_free(&parser_); }

std::string_view RowReader::take_line() {
  const std::string_view line = rest_.substr(0, rest_.find('\n'));
  rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
  ++next_line_;
  return line;
}

void RowReader::add_cell(const char* text, std::size_t size) {
  if (text == nullptr && separator_ == kBlanks) return;
  if (count_ == row_.cells.size()) row_.cells.emplace_back();
  row_.cells[count_++] = stripped({text, size});
}

bool RowReader::feed(std::string_view line) {
  const auto parse = [&](std::string_view text) {
    const auto on_cell = [](void* cell, std::size_t size, void* reader) {
      static_cast<RowReader*>(reader)->add_cell(static_cast<const char*>(cell), size);
    };
    const auto on_end = [](int, void* reader) {
      static_cast<RowReader*>(reader)->has_ended_ = true;
    };
    return csv_parse(&parser_, text.data(), text.size(), on_cell, on_end, this) == text.size();
  };
  while (separator_ == kBlanks && line.find('\t') != std::string_view::npos) {
    if (!parse(line.substr(0, line.find('\t'))) || !parse(" ")) return false;
    line.remove_prefix(line.find('\t') + 1);
  }
  return parse(line) && parse("\n");
}

/// A quote that is opened by mistake would swallow the rows below, so here the rules are strict.
void RowReader::read_across_lines() {
  const auto restart = [&](unsigned char options) {
    csv_set_opts(&parser_, options);
    csv_fini(&parser_, nullptr, nullptr, nullptr);
  };
  restart(kLenient | CSV_STRICT);
  count_ = 0;
  bool is_sound = feed(row_.text);
  while (is_sound && !has_ended_ && !rest_.empty()) is_sound = feed(take_line());
  restart(kLenient);
  row_.has_stray_quote = !has_ended_;
}

const Row* RowReader::next() {
  if (rest_.empty()) return nullptr;
  row_.line = next_line_;
  row_.text = take_line();
  row_.is_comment = is_comment_line(row_.text);
  row_.has_stray_quote = has_ended_ = false;
  count_ = 0;
  if (!row_.is_comment && !stripped(row_.text).empty()) {
    if (!feed(row_.text)) throw std::bad_alloc();
    if (!has_ended_) read_across_lines();
  }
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
