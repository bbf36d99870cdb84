#include "files/tables/data_rows.hpp"

#include <algorithm>
#include <array>

#include "files/tables/names.hpp"
#include "files/text.hpp"
#include "job.hpp"

namespace gridjit::console {
namespace {

/// As `s9` and `s10` are, or two letters.
bool are_of_one_series(std::string one, std::string other) {
  for (std::string* text : {&one, &other})
    std::erase_if(*text, [](char c) { return c >= '0' && c <= '9'; });
  return one == other || (one.size() == 1 && other.size() == 1);
}

bool names_summary(const std::string& cell) {
  static constexpr std::array kWords{
      "total",          "totals",     "grand total",  "sum",   "mean",    "average",
      "median",         "sd",         "std",          "stdev", "summe",   "gesamt",
      "gesamtergebnis", "mittelwert", "durchschnitt", "somme", "moyenne", "total général"};
  const Row alone{.cells = {cell}};
  return cell.ends_with(':') || std::ranges::any_of(kWords, [&](const char* word) {
           return !places_of_name(alone, word).empty();
         });
}

}  // namespace

const Row* DataRows::next() {
  while (const Row* row = reader_.next()) {
    stop_if_interrupted();
    refuse_stray_quote(table_, *row);
    if (row->line >= layout_.data_line && is_data(*row)) return row;
  }
  if (last_) refuse_as_last(*last_);
  return nullptr;
}

bool DataRows::is_data(const Row& row) {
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
  is_odd_ = last_ && breaks_pattern(row, last_->cells[0]);
  has_lone_text_ = has_lone_text_ || row.filled() == 1;
  gap_ = 0;
  last_ = row;
  return true;
}

bool DataRows::breaks_pattern(const Row& row, const std::string& above) const {
  const std::string& own = row.cells[0];
  if (own.empty()) return gap_ != 0 && !above.empty();
  if (row.filled() > 1) return false;
  // Prose has more words than the names above it.
  return has_lone_text_ ? std::ranges::count(own, ' ') > std::ranges::count(above, ' ')
                        : !are_of_one_series(own, above);
}

void DataRows::refuse_ragged(const Row& row) const {
  const bool is_long = row.filled() > layout_.width;
  const std::size_t count = is_long ? row.filled() : row.cells.size();
  table_.fail(row.line, "{} has {} cell{}, but line {} has {}; {}", quoted_excerpt(row.text), count,
              count == 1 ? "" : "s", layout_.model_line, layout_.width,
              !is_long                   ? "write nan for each missing value"
              : layout_.separator == ',' ? "put a cell that has a comma in quotes"
                                         : "put a cell that has a separator in quotes");
}

void DataRows::refuse_labels(const Row& row, std::size_t columns) const {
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
void DataRows::refuse_lone_text(const Row& row) const {
  if (layout_.width == 1 || row.filled() != 1 || !read_cell(row.cells[0]).is_text()) return;
  table_.fail(row.line,
              "{} could be a remark or a row without values; put # before it, or write nan in it",
              quoted_excerpt(row.cells[0]));
}

void DataRows::refuse_as_last(const Row& row) const {
  refuse_labels(row, layout_.width);
  const auto label =
      std::ranges::find_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
  if (label == row.cells.end()) return;
  if (names_summary(*label) || (is_odd_ && label != row.cells.begin())) {
    table_.fail(row.line, "{} looks like a summary, not data; put # before it, or {}",
                quoted_excerpt(row.text),
                names_summary(*label) ? "rename it" : "fill its first cell");
  }
  if (is_odd_) refuse_lone_text(row);
}

/// A first column of text may hold #1 or #ff0000, and one of numbers a spreadsheet's ##### or #YOK.
void DataRows::refuse_doubtful_comment(const Row& comment) const {
  const std::string_view text = uncommented(comment.text);
  if (text.starts_with(' ')) return;
  const SampledRow row(Row{.cells = cells_of(text, layout_.separator)});
  if (!row.has_number || !layout_.fits(row)) return;
  const bool is_error =
      row.cells[0].empty() ||
      (row.values[0].kind == Cell::Kind::Label &&
       std::ranges::none_of(row.cells[0], [](char c) { return c >= 'a' && c <= 'z'; }));
  if (layout_.is_numeric[0] && (!is_error || (!last_ && layout_.headings.empty()))) return;
  table_.fail(comment.line,
              "{} could be a comment or data; put a space after a comment's sign, or the cell in "
              "quotes",
              quoted_excerpt(comment.text));
}

}  // namespace gridjit::console
