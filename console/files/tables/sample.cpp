// Finding the separator. Each candidate cuts the first rows, and the one wins that leaves the most
// digits in cells that are numbers. In `1,5;2,5`, semicolons give 1,5 and 2,5, which is four
// digits, while commas give 1, "5;2" and 5, which is two. Blanks also stand inside cells, as in
// `run 7,25`, so they need more than that to win.
#include "files/tables/sample.hpp"

#include <algorithm>
#include <map>

#include "files/tables/names.hpp"
#include "files/text.hpp"

namespace gridjit::console {
namespace {

std::size_t commonest_width(const std::vector<SampledRow>& rows) {
  // A header, and to a lesser degree a title with a number, only settle a draw.
  std::map<std::size_t, std::size_t> votes;
  for (const SampledRow& row : rows) {
    if (row.has_number) votes[row.cells.size()] += row.values[0].is_number() ? 4U : 2U;
  }
  for (const SampledRow& row : rows) {
    if (!row.has_number && votes.contains(row.cells.size())) ++votes[row.cells.size()];
  }
  if (votes.empty()) return rows.empty() ? 0 : rows.front().cells.size();
  return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

std::string_view name_of_separator(char separator) {
  if (separator == kBlanks) return "blanks";
  if (separator == '\t') return "tabs";
  if (separator == ';') return "semicolons";
  return separator == ',' ? "commas" : "bars";
}

[[noreturn]] void refuse_two_separators(const TableText& table, const Sample& one,
                                        const Sample& other) {
  table.fail(one.first->line,
             "{} or {} could separate the cells of {}; put a line above the table that says "
             "which, such as sep={}",
             name_of_separator(one.separator), name_of_separator(other.separator),
             quoted_excerpt(one.first->text),
             one.separator == '\t' ? other.separator : one.separator);
}

/// Whether the commas of a table are within its numbers, as in `1,5 2,5`.
bool blanks_beat_commas(const TableText& table, const Sample& blanks, const Sample& commas) {
  if (blanks.first_with_comma == nullptr) return false;
  // No program writes `Results, final` above `23,293`, so that may well be a title.
  const bool is_header_spaced =
      blanks.width == 1 && commas.header.find(", ") != std::string_view::npos;
  if (blanks.has_header() != commas.has_header() && !is_header_spaced) return blanks.has_header();
  if (blanks.width == 1) {
    table.fail(blanks.first_with_comma->line,
               "{} could be one number or several; put the line sep=; above the table for one, or "
               "sep=, for several",
               quoted_excerpt(blanks.first_with_comma->text));
  }
  if (blanks.has_text || !commas.has_text) refuse_two_separators(table, commas, blanks);
  return true;
}

bool blanks_beat(const TableText& table, const Sample& blanks, const Sample& best) {
  if (2 * best.count < blanks.count) return true;
  if (blanks.digits < best.digits) return false;
  if (best.separator == ',') return blanks_beat_commas(table, blanks, best);
  // Tabs may only serve to line columns up, with or without spaces.
  if (best.separator != '\t' || blanks.has_text) return false;
  return blanks.has_header() != best.has_header() ? blanks.has_header()
                                                  : best.has_text && !best.has_header();
}

}  // namespace

SampledRow::SampledRow(const Row& row) : Row(row) {
  for (const std::string& cell : cells) values.push_back(read_cell(cell));
  has_number = std::ranges::any_of(values, &Cell::is_number);
}

Sample::Sample(const TableText& table, char its_separator) : separator(its_separator) {
  constexpr std::size_t kMostRows = 2000;
  constexpr std::size_t kFewestRows = 50;
  constexpr std::size_t kEnoughCells = 200'000;
  RowReader reader(table, separator);
  std::size_t cells = 0;
  for (const Row* row = nullptr; rows.size() < (cells < kEnoughCells ? kMostRows : kFewestRows) &&
                                 (row = reader.next()) != nullptr;) {
    if (row->is_comment) comments.push_back(*row);
    if (row->filled() > 0) cells += rows.emplace_back(*row).cells.size();
  }
  width = commonest_width(rows);
  const SampledRow* above = nullptr;
  for (const SampledRow& row : rows) {
    const bool has_width = row.cells.size() == width;
    if (!row.has_number && count == 0) above = &row;
    if (!row.has_number || !has_width) continue;
    if (count++ == 0) first = &row;
    for (std::size_t c = 0; c < width; ++c) {
      has_text = has_text || row.values[c].is_text();
      if (!row.values[c].is_number()) continue;
      const std::string& text = row.cells[c];
      const auto own = std::ranges::count_if(text, [](char d) { return d >= '0' && d <= '9'; });
      digits += std::max<std::size_t>(static_cast<std::size_t>(own), 1);
      if (first_with_comma == nullptr && text.find(',') != std::string::npos)
        first_with_comma = &row;
    }
  }
  const auto is_header = [&](const Row& comment) {
    return first != nullptr && comment.line + 1 == first->line &&
           cells_of(uncommented(comment.text), separator).size() == width;
  };
  if (above != nullptr && above->cells.size() == width) {
    header = above->text;
  } else if (const auto comment = std::ranges::find_if(comments, is_header);
             comment != comments.end()) {
    header = comment->text;
  }
}

std::optional<Sample> sample_of_lone_column(const TableText& table, const std::string& name) {
  Sample sample(table, ';');
  const std::string_view header = sample.header;
  // In `t (s),y (m)`, all after t would pass for its unit.
  const auto units = std::ranges::count(header, '(') + std::ranges::count(header, '[');
  if (sample.width != 1 || sample.count == 0 || units > 1 ||
      places_of_name(Row{.cells = cells_of(header, ';')}, name).empty())
    return std::nullopt;
  return sample;
}

Sample sample_with_best_separator(const TableText& table) {
  std::vector<Sample> samples;
  for (const char separator : {'\t', ';', '|', ','}) {
    if (samples.emplace_back(table, separator).width < 2) samples.pop_back();
  }
  Sample blanks(table, kBlanks);
  const auto best = std::ranges::max_element(samples, {}, &Sample::digits);
  if (best != samples.end() && (blanks.count == 0 || !blanks_beat(table, blanks, *best))) {
    for (const Sample& rival : samples) {
      if (rival.has_header() && !best->has_header() && 2 * rival.count > best->count)
        refuse_two_separators(table, *best, rival);
    }
    return std::move(*best);
  }
  // So one column's name may have spaces, and a lone 1,5 in it is not taken on trust.
  return blanks.width > 1 ? std::move(blanks) : Sample(table, ',');
}

}  // namespace gridjit::console
