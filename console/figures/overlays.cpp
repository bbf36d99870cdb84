#include "figures/overlays.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "failure.hpp"
#include "slabs.hpp"

namespace gridjit::console {
namespace {

/// The place of the '=' after a label. A label may have '=' too, and so may a file's name.
std::size_t end_of_label(std::string_view text) {
  if (text.starts_with('@')) return std::string_view::npos;
  if (const std::size_t before_file = text.find("=@"); before_file != std::string_view::npos)
    return before_file;
  for (std::size_t at = std::min(text.find(",@"), text.size()); at-- > 1;) {
    const bool compares = text.substr(at + 1).starts_with('=') ||
                          std::string_view("<>!=").find(text[at - 1]) != std::string_view::npos;
    if (text[at] == '=' && !compares) return at;
  }
  return std::string_view::npos;
}

/// A column's name, a file's, or a short formula.
std::string label_for(std::string_view source) {
  constexpr std::size_t kLongestFormula = 24;
  if (!source.starts_with('@')) {
    const bool has_name = std::ranges::any_of(source, [](unsigned char c) { return c >= 'A'; });
    const bool is_apt = has_name && !source.starts_with('[') && source.size() <= kLongestFormula;
    return is_apt ? as_label(source) : "data";
  }
  const std::size_t colon = source.rfind(':');
  const bool names_column = colon != std::string_view::npos &&
                            source.find_first_not_of("0123456789", colon + 1) < source.size();
  std::string label =
      as_label(source.substr(1 + (names_column ? colon : source.find_last_of("@/"))));
  std::erase(label, '"');
  return label;
}

std::vector<Array> real_arrays(const ArrayReader& read,
                               const std::vector<std::string_view>& sources) {
  if (std::ranges::count(sources, "") > 0) refuse("a value is missing");
  if (sources.size() > 3) refuse("there are more than three values; a list has brackets");
  std::vector<Array> arrays = read(sources);
  for (std::size_t s = 0; s < sources.size(); ++s) {
    if (is_complex(arrays[s].dtype()))
      refuse("{} is complex; take real, imag or abs", in_quotes(sources[s]));
  }
  return arrays;
}

/// Those of one table, or one for each source. A lone number serves for all points.
std::vector<std::vector<double>> columns_from(const ArrayReader& read,
                                              const std::vector<std::string_view>& sources) {
  std::vector<std::vector<double>> columns;
  std::vector<std::size_t> lengths;
  std::vector<std::size_t> numbers;
  for (const Array& array : real_arrays(read, sources)) {
    const Shape& shape = array.shape();
    if (sources.size() == 1 && shape.size() == 2 && shape[1] == 2) {
      for (std::int64_t column = 0; column < shape[1]; ++column)
        columns.push_back(cut(array, {{0, column}, {shape[0], 1}}).to_vector<double>());
      return columns;
    }
    if (std::ranges::count_if(shape, [](std::int64_t extent) { return extent != 1; }) > 1) {
      refuse("{} has the shape ({}); name its columns, as in @data.csv:t,@data.csv:y",
             in_quotes(sources[columns.size()]), fmt::join(shape, ", "));
    }
    if (shape.empty()) numbers.push_back(columns.size());
    columns.push_back(array.to_vector<double>());
    if (!shape.empty()) lengths.push_back(columns.back().size());
  }
  if (std::ranges::adjacent_find(lengths, std::not_equal_to()) != lengths.end())
    refuse("the columns differ in length: {}", fmt::join(lengths, ", "));
  for (const std::size_t n : numbers)
    columns[n] = std::vector(lengths.empty() ? 1 : lengths.front(), columns[n].front());
  return columns;
}

std::vector<std::string_view> sources_of(std::string_view text) {
  const std::size_t equals = end_of_label(text);
  return items_of(text.substr(equals == std::string_view::npos ? 0 : equals + 1));
}

/// Where two would be alike, files are named in full and the rest are numbered.
std::string label_of(const std::vector<OverlayText>& overlays, std::size_t number) {
  const std::string_view text = overlays[number].text;
  if (const std::size_t equals = end_of_label(text); equals != std::string_view::npos)
    return as_label(text.substr(0, equals));
  const auto heights_of = [](std::string_view own) {
    const std::vector<std::string_view> sources = sources_of(own);
    return sources[sources.size() > 1 ? 1 : 0];
  };
  const std::string_view source = heights_of(text);
  std::string label = label_for(source);
  const auto is_alike = [&](const OverlayText& other) {
    return end_of_label(other.text) == std::string_view::npos &&
           label_for(heights_of(other.text)) == label;
  };
  if (std::ranges::count_if(overlays, is_alike) == 1) return label;
  return source.starts_with('@') ? as_label(source.substr(1))
                                 : fmt::format("{} {}", label, number + 1);
}

Series read_overlay(const OverlayText& overlay, const ArrayReader& read) {
  std::vector<std::vector<double>> columns = columns_from(read, sources_of(overlay.text));
  if (columns.size() != 2 && (columns.size() != 3 || overlay.is_joined))
    refuse("give X,Y{}, or a table of two columns", overlay.is_joined ? "" : " or X,Y,ERROR");
  if (columns[0].empty()) refuse("there are no points");
  columns.resize(3);
  if (std::ranges::any_of(columns[2], [](double error) { return error < 0; }))
    refuse("an error is negative");
  return {overlay.is_joined ? Series::Kind::Curve : Series::Kind::Points, "", std::move(columns[0]),
          std::move(columns[1]), std::move(columns[2])};
}

std::pair<double, double> read_range(std::string_view text, const ArrayReader& read) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos || text.find("...") != std::string_view::npos)
    refuse("write LOW..HIGH, as in 0..1");
  const auto end = [&](std::string_view source) {
    const Array number = real_arrays(read, {source}).front();
    if (!number.shape().empty() || !std::isfinite(number.item()))
      refuse("{} is not one finite number", in_quotes(source));
    return number.item();
  };
  const std::pair range{end(text.substr(0, dots)), end(text.substr(dots + 2))};
  if (range.first >= range.second) refuse("LOW must be less than HIGH");
  return range;
}

template <class Work>
auto within_option(std::string_view name, std::string_view value, const Work& work) try {
  return work();
} catch (const Error& error) {
  throw Error(error.kind(), fmt::format("in --{} {}: {}", name, in_quotes(value), error.what()));
}

}  // namespace

FigureSettings::FigureSettings(const FigureOptions& options, const ArrayReader& read)
    : FigureOptions(options) {
  for (const OverlayText& overlay : overlays) {
    data.push_back(within_option(overlay.is_joined ? "curve" : "points", overlay.text,
                                 [&] { return read_overlay(overlay, read); }));
    data.back().label = label_of(overlays, data.size() - 1);
  }
  if (!range.empty())
    value_range = within_option("range", range, [&] { return read_range(range, read); });
}

std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  std::size_t first = 0;  // Of the item's characters that are no blanks.
  std::size_t count = 0;
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < list.size(); ++at) {
    const char c = list[at];
    if (c == '"') is_quoted = !is_quoted && list.substr(0, at).ends_with('@');
    if (c == ',' && depth == 0 && !is_quoted) {
      items.push_back(list.substr(first, std::exchange(count, 0)));
    } else if (c != ' ') {
      depth += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
      if (count == 0) first = at;
      count = at + 1 - first;
    }
  }
  items.push_back(list.substr(first, count));
  return items;
}

}  // namespace gridjit::console
