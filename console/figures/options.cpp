#include "figures/options.hpp"

#include <array>

#include "failure.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::console {
namespace {

template <auto Member>
void set_label(FigureOptions& options, std::string_view text) {
  options.*Member = as_label(text);
}

template <auto Member>
void set_flag(FigureOptions& options, std::string_view /*value*/) {
  options.*Member = true;
}

template <bool IsJoined>
void add_overlay(FigureOptions& options, std::string_view text) {
  options.overlays.push_back({IsJoined, std::string(text)});
}

void set_range(FigureOptions& options, std::string_view text) { options.range = text; }

void set_aspect(FigureOptions& options, std::string_view word) {
  constexpr std::array<std::string_view, 3> kWords{"auto", "equal", "fill"};
  const auto* found = std::ranges::find(kWords, word);
  if (found == kWords.end()) refuse("--aspect is auto, equal or fill, not {}", in_quotes(word));
  options.aspect = static_cast<Aspect>(found - kWords.begin());
}

constexpr auto kFigureOptions = std::to_array<FigureOption>({
    {"title", "TEXT", "A title above the figure", set_label<&FigureOptions::title>},
    {"xlabel", "TEXT", "The horizontal axis's label", set_label<&FigureOptions::x_label>},
    {"ylabel", "TEXT", "The vertical axis's label", set_label<&FigureOptions::y_label>},
    {"clabel", "TEXT", "The colour bar's label", set_label<&FigureOptions::value_label>},
    {"log", "", "A logarithmic scale for the values: heights of curves, colours of maps",
     set_flag<&FigureOptions::has_log_values>},
    {"logx", "", "A logarithmic horizontal axis", set_flag<&FigureOptions::has_log_x>},
    {"logy", "", "A logarithmic vertical axis", set_flag<&FigureOptions::has_log_y>},
    {"range", "LOW..HIGH", "The ends of the values' scale", set_range},
    {"aspect", "auto|equal|fill", "Whether a unit is as long across as up", set_aspect},
    {"points", "[LABEL=]X,Y[,ERROR]", "Overlay points, as in @data.csv:t,@data.csv:y",
     add_overlay<false>},
    {"curve", "[LABEL=]X,Y", "Overlay a line through such points", add_overlay<true>},
    {"font", "FAMILY", "A font in place of DejaVu Sans", set_label<&FigureOptions::font>},
});

}  // namespace

std::span<const FigureOption> figure_options() { return kFigureOptions; }

std::string as_label(std::string_view text) {
  constexpr std::size_t kMostColumns = 300;
  std::string label = frontend::printable(text);
  if (frontend::display_width(label) > kMostColumns)
    refuse("a title or a label has at most {} characters", kMostColumns);
  return label;
}

}  // namespace gridjit::console
