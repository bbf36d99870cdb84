// Finding the header. The columns that mostly hold numbers tell what a row of data looks like, and
// the search goes upwards from the first such row to the nearest one that has only words. All above
// that is a preamble, and all below it must be data. So in
//
//     Gain,25
//     t,v
//     0,fault
//     1,2.5
//
// the first line is passed over, while the third is read, and is an error.
#include "files/tables/layout.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "files/tables/names.hpp"
#include "files/text.hpp"

namespace gridjit::console {
namespace {

/// A line such as ----- under a header.
bool is_rule(const Row& row) {
  return row.text.find_first_not_of("-=+:,;| \t") == std::string_view::npos &&
         (row.text.find("--") != std::string_view::npos ||
          row.text.find("==") != std::string_view::npos);
}

/// Without the words that LAMMPS and PLUMED put before the names.
std::string_view names_in(std::string_view header) {
  for (const std::string_view lead : {"ITEM: ATOMS ", "FIELDS "}) {
    if (stripped(header).starts_with(lead)) return stripped(header).substr(lead.size());
  }
  return header;
}

class LayoutFinder {
 public:
  LayoutFinder(const TableText& table, const Sample& sample, const std::optional<std::string>& name)
      : table_(table), sample_(sample), rows_(sample.rows), name_(name) {}

  Layout find() && {
    if (rows_.empty()) refuse("{} holds no table", in_quotes(table_.path));
    for (const Row& row : rows_) refuse_stray_quote(table_, row);
    made_.separator = sample_.separator;
    find_columns();
    if (sample_.count == 0) {
      if (!name_) refuse("{} holds no numbers", in_quotes(table_.path));
      made_.headings = {rows_.front()};
      made_.data_line = rows_.front().line + 1;
      return made_;
    }
    auto first = std::ranges::find_if(rows_, [&](const SampledRow& row) { return is_clean(row); });
    if (first == rows_.end()) first = rows_.begin() + (sample_.first - rows_.data());
    const auto first_clean = static_cast<std::size_t>(first - rows_.begin());
    find_commented_headings(first->line);
    if (!find_header(first_clean)) start_without_header(first_clean);
    refuse_blocks();
    return made_;
  }

 private:
  void find_commented_headings(std::size_t end) {
    for (const Row& comment : sample_.comments | std::views::reverse) {
      if (comment.line > end) continue;
      Row row{comment.line, uncommented(comment.text)};
      row.cells = cells_of(row.text, made_.separator);
      const std::optional<Row> heading = as_heading(row);
      if (heading) made_.commented_headings.insert(made_.commented_headings.begin(), *heading);
      // Those further up describe the table, and may well have as many words as it has columns.
      if (made_.commented_headings.size() == 2 || (!heading && !made_.commented_headings.empty()))
        break;
    }
  }

  void find_columns() {
    made_.model_line = (sample_.first != nullptr ? *sample_.first : rows_.front()).line;
    for (const SampledRow& row : rows_) {
      if (row.cells.size() == sample_.width || row.filled() == sample_.width)
        made_.width = std::max(made_.width, row.filled());
    }
    std::vector<const SampledRow*> voters;
    for (const SampledRow& row : rows_) {
      if (row.has_number && made_.fits(row)) voters.push_back(&row);
    }
    for (std::size_t c = 0; c < made_.width; ++c) {
      // The later rows also vote alone, lest a long preamble outvote a short table.
      std::ptrdiff_t all = 0;
      std::ptrdiff_t later = 0;
      bool has_number = false;
      for (std::size_t r = 0; r < voters.size(); ++r) {
        const Cell& cell = voters[r]->values[c];
        const int vote = cell.is_number() ? 1 : cell.is_text() ? -1 : 0;
        has_number = has_number || cell.is_number();
        all += vote;
        if (r >= voters.size() / 2) later += vote;
      }
      made_.is_numeric.push_back(has_number && (all >= 0 || later > 0));
    }
  }

  [[nodiscard]] std::size_t count_in_numeric(const Row& row, Cell::Kind kind) const {
    std::size_t count = 0;
    for (std::size_t c = 0; c < made_.width; ++c)
      count += made_.is_numeric[c] && read_cell(row.cells[c]).kind == kind ? 1U : 0U;
    return count;
  }

  [[nodiscard]] bool is_clean(const SampledRow& row) const {
    return row.has_number && made_.fits(row) && count_in_numeric(row, Cell::Kind::Label) == 0 &&
           count_in_numeric(row, Cell::Kind::Garbled) == 0;
  }

  [[nodiscard]] bool has_wanted_name(const Row& row) const {
    return name_ && !places_of_name(row, *name_).empty();
  }

  /// A header may be spaced otherwise than its data, as `time (s)  height (m)` is.
  [[nodiscard]] std::optional<Row> with_cell_for_each_column(Row row) const {
    if (made_.separator == kBlanks && names_in(row.text) != row.text) {
      row.text = names_in(row.text);
      row.cells = cells_of(row.text, kBlanks);
    }
    // LabVIEW names a last column that its rows do not have.
    if (row.filled() == made_.width + 1 && row.cells[made_.width] == "Comment")
      row.cells.resize(made_.width);
    if (lacks_corner(row)) row.cells.insert(row.cells.begin(), "");
    if (made_.fits(row)) return row;
    if (row.filled() > 1 && made_.separator != kBlanks) return std::nullopt;
    // np.savetxt(header="x y", delimiter=",") is common, but a title of two words is too.
    if (made_.separator != kBlanks && made_.separator != '\t' && !is_commented(row))
      return std::nullopt;
    const std::vector<std::string> words = cells_of(row.text, kBlanks);
    row.cells.clear();
    for (const std::string& word : words) {
      if (is_bracketed(word) && !row.cells.empty()) {
        row.cells.back() += " " + word;
      } else {
        row.cells.push_back(word);
      }
    }
    if (!made_.fits(row)) row.cells = cells_of(row.text, ',');
    return made_.fits(row) ? std::optional(row) : std::nullopt;
  }

  /// R's write.table quotes the names of the columns and of the rows, and has none above the
  /// latter.
  [[nodiscard]] bool lacks_corner(const Row& row) const {
    const std::string_view below = sample_.first->text;
    return (made_.separator == kBlanks || made_.separator == '\t') && row.text.starts_with('"') &&
           row.cells.size() + 1 == made_.width && row.line + 1 == sample_.first->line &&
           below.starts_with('"') && std::cmp_less(std::ranges::count(below, '"'), 2 * made_.width);
  }

  [[nodiscard]] bool is_commented(const Row& row) const {
    return std::ranges::binary_search(sample_.comments, row.line, {}, &Row::line);
  }

  [[nodiscard]] std::optional<Row> as_heading(const Row& row) const {
    std::optional<Row> heading = with_cell_for_each_column(row);
    if (!heading || is_rule(row)) return std::nullopt;
    const SampledRow sampled(*heading);
    const bool has_text = std::ranges::any_of(sampled.values, &Cell::is_text);
    // A column may well be called `missing` or `none`.
    if ((has_text || !sampled.has_number) && has_wanted_name(*heading)) return heading;
    const bool is_title =
        made_.width > 1 && heading->filled() == 1 && !is_bracketed(heading->cells[0]);
    if (sampled.has_number || is_title || count_in_numeric(*heading, Cell::Kind::Label) == 0)
      return std::nullopt;
    return heading;
  }

  bool find_header(std::size_t first_clean) {
    std::size_t r = first_clean;
    while (r > 0 && !as_heading(rows_[r - 1])) --r;
    // The header `country,2020,2021` looks like a row of data.
    if (r == 0 && as_heading(rows_[first_clean])) r = first_clean + 1;
    // Beside a column of text, so do settings such as `Gain,25`. An empty line sets them apart.
    for (std::size_t below = first_clean + 1; r == 0 && below < rows_.size(); ++below) {
      const SampledRow& row = rows_[below];
      if (row.line > rows_[below - 1].line + 1 && !row.has_number && made_.fits(row) &&
          has_wanted_name(row))
        r = below + 1;
    }
    if (r == 0) return false;
    made_.data_line = rows_[r - 1].line + 1;
    if (r < rows_.size() && is_rule(rows_[r])) made_.data_line = rows_[r].line + 1;
    for (; r > 0; --r) {
      const std::optional<Row> heading = as_heading(rows_[r - 1]);
      if (!heading) break;
      made_.headings.insert(made_.headings.begin(), *heading);
    }
    refuse_doubtful_units();
    return true;
  }

  /// Under the header, one word among the numbers may as well be a value that went wrong.
  void refuse_doubtful_units() const {
    const Row& last = made_.headings.back();
    const auto above = made_.headings | std::views::take(made_.headings.size() - 1);
    if (above.empty() || has_wanted_name(last) || count_in_numeric(last, Cell::Kind::Label) > 1 ||
        std::ranges::any_of(last.cells, is_bracketed))
      return;
    // Above one column, a title has as many cells as the header. `about 25` is neither.
    const auto has_value = [&] {
      return SampledRow(Row{.cells = cells_of(last.text, kBlanks)}).has_number;
    };
    if (made_.width == 1 && !has_value() &&
        std::ranges::none_of(above, [&](const Row& row) { return has_wanted_name(row); }))
      return;
    table_.fail(last.line,
                "{} is no row of numbers; if it holds units, put them in brackets, or # before it",
                quoted_excerpt(last.text));
  }

  void start_without_header(std::size_t first_clean) {
    std::size_t r = 0;
    while (r < first_clean && (made_.is_remark(rows_[r]) || is_rule(rows_[r]))) ++r;
    made_.data_line = r > 0 ? rows_[r - 1].line + 1 : 0;
    const bool has_commented_header = !made_.commented_headings.empty() &&
                                      made_.commented_headings.back().line >= made_.data_line;
    if (made_.separator == kBlanks || has_commented_header) return;
    if (r > 0 && rows_[r - 1].filled() > 1 && !is_rule(rows_[r - 1])) {
      table_.fail(rows_[r - 1].line,
                  "{} has {} cells, but line {} has {}; give each column one name, or put # before "
                  "a title",
                  quoted_excerpt(rows_[r - 1].text), rows_[r - 1].filled(), made_.model_line,
                  made_.width);
    }
    if (r + 1 < rows_.size() &&
        (looks_like_numbered_header(rows_[r], rows_[r + 1]) || counts_columns(r))) {
      table_.fail(rows_[r].line,
                  "{} could be a header or data; put a row of names in its place, or above it",
                  quoted_excerpt(rows_[r].text));
    }
  }

  /// Such as pandas' `,0,1`, or `2020,2021`: rising integers, above reals or beside an empty
  /// corner.
  [[nodiscard]] bool looks_like_numbered_header(const SampledRow& row,
                                                const SampledRow& below) const {
    if (!made_.fits(row) || !made_.fits(below)) return false;
    const std::size_t first = row.values[0].is_number() ? 0 : 1;
    const bool has_corner = row.cells[0].empty() && !below.cells[0].empty();
    if (made_.width < first + (has_corner ? 1 : 2)) return false;
    for (std::size_t c = first; c < made_.width; ++c) {
      const Cell& cell = row.values[c];
      const bool stands_out =
          has_corner ? cell.is_number()
                     : cell.kind == Cell::Kind::Integer && below.values[c].kind == Cell::Kind::Real;
      if (!stands_out || (c > first && cell.value <= row.values[c - 1].value)) return false;
    }
    return true;
  }

  /// Whether a row is 0,1,2..., which pandas writes above unnamed columns. It never writes 2 for
  /// the real 2.0, and one column of integers starts with 0 too often to be doubted.
  [[nodiscard]] bool counts_columns(std::size_t r) const {
    if (!made_.fits(rows_[r])) return false;
    for (std::size_t c = 0; c < made_.width; ++c) {
      const auto has_below = [&](Cell::Kind kind) {
        return std::ranges::any_of(rows_ | std::views::drop(r + 1), [&](const SampledRow& row) {
          return made_.fits(row) && row.values[c].kind == kind;
        });
      };
      if (rows_[r].cells[c] != std::to_string(c)) return false;
      if (has_below(Cell::Kind::Integer) && (made_.width == 1 || has_below(Cell::Kind::Real)))
        return false;
    }
    return true;
  }

  /// LAMMPS starts each block of rows with a step and a count, which may be as wide as they are.
  void refuse_blocks() const {
    const auto announces = [](const Row& comment) {
      return comment.text.find(" Number-of-") != std::string_view::npos;
    };
    if (rows_.size() < 2 || rows_[0].cells.size() < 2 || rows_[1].cells[0] != "1" ||
        rows_[0].values[1].kind != Cell::Kind::Integer ||
        std::ranges::none_of(sample_.comments, announces))
      return;
    table_.fail(rows_[0].line, "{} counts the rows of a block; put # before each such line",
                quoted_excerpt(rows_[0].text));
  }

  const TableText& table_;
  const Sample& sample_;
  const std::vector<SampledRow>& rows_;
  const std::optional<std::string>& name_;
  Layout made_;
};

}  // namespace

bool Layout::is_remark(const Row& row) const {
  if (read_cell(row.cells[0]).kind != Cell::Kind::Label) return false;
  if (is_numeric[0]) return !fits(row) || (width > 1 && row.filled() == 1);
  return !fits(row) && !SampledRow(row).has_number;
}

Layout find_layout(const TableText& table, const Sample& sample,
                   const std::optional<std::string>& name) {
  return LayoutFinder(table, sample, name).find();
}

}  // namespace gridjit::console
