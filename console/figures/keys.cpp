#include "figures/keys.hpp"

#include <array>
#include <map>

#include <fmt/format.h>

#include "figures/map_image.hpp"
#include "figures/trace.hpp"
#include "job.hpp"

namespace gridjit::console {
namespace {

constexpr double kKeySize = 9;
constexpr double kKeyRowHeight = 13;
constexpr double kSampleWidth = 24;

struct Tally {
  void add_map(const ColourMap& map) {
    for (const double value : map.layer.values) {
      stop_if_interrupted();
      if (const std::optional<Flaw> flaw = flaw_of(value, map.bar.scale)) ++flaws[*flaw];
    }
  }

  void add_series(const Panel& panel, const Series& series) {
    const Scale& up = panel.up.scale;
    for (std::size_t i = 0; i < series.y.size(); ++i) {
      stop_if_interrupted();
      const double x = series.x[series.kind == Series::Kind::Steps ? i + 1 : i];
      const double y = series.y[i];
      std::optional<Flaw> misplaced = flaw_of(x, panel.across.scale);
      // Over a map, y is a coordinate too.
      if (!misplaced && panel.map) misplaced = flaw_of(y, up);
      if (misplaced) {
        ++(misplaced == Flaw::NotPositive ? off_logarithm : not_finite);
      } else if (const std::optional<Flaw> flaw = flaw_of(y, up)) {
        ++flaws[*flaw];
      } else if (y < up.low || y > up.high) {
        ++out_of_range;
      } else if (!series.errors.empty() && std::isnan(series.errors[i])) {
        ++without_bar;
      }
    }
  }

  std::map<Flaw, std::size_t> flaws;
  std::size_t not_finite = 0;
  std::size_t off_logarithm = 0;
  std::size_t out_of_range = 0;
  std::size_t without_bar = 0;
};

std::string counted(std::string_view what, std::size_t count, std::string_view noun) {
  return fmt::format("{} ({} {}{})", what, count, noun, count == 1 ? "" : "s");
}

void draw_flaw_swatch(Sheet& sheet, Flaw flaw, Spot centre) {
  const Rect swatch{centre.x - 4, centre.y - 4, 8, 8};
  sheet.fill(swatch, colour_of_flaw(flaw));
  sheet.outline(swatch, {.width = 0.5});
}

}  // namespace

std::vector<KeyRow> legend_of(const Panel& panel) {
  std::vector<KeyRow> rows;
  for (const Series& series : panel.series) {
    rows.push_back({series.label, [&](Sheet& sheet, Spot centre) {
                      draw_series_sample(sheet, panel, series, centre);
                    }});
  }
  return rows;
}

std::vector<KeyRow> notes_on(const std::vector<Panel>& panels) {
  Tally tally;
  // Later panels have the same overlays, and a phase is NaN just where its modulus is.
  for (const Series& series : panels.front().series) tally.add_series(panels.front(), series);
  for (const Panel& panel : panels) {
    if (panel.map && !panel.map->bar.is_phase) tally.add_map(*panel.map);
  }
  constexpr std::array kNames{"NaN", "inf", "−inf", "≤ 0, off the logarithmic scale"};
  const auto draw_sample = panels.front().map ? draw_flaw_swatch : draw_flaw_mark;
  std::vector<KeyRow> rows;
  for (const auto& [flaw, count] : tally.flaws) {
    rows.push_back(
        {counted(kNames[static_cast<std::size_t>(flaw)], count, "value"),
         [=, shown = flaw](Sheet& sheet, Spot centre) { draw_sample(sheet, shown, centre); }});
  }
  for (const auto& [what, count] :
       {std::pair("not shown: a coordinate is NaN or infinite", tally.not_finite),
        {"not shown: ≤ 0 on a logarithmic axis", tally.off_logarithm},
        {"not shown: outside the range", tally.out_of_range},
        {"no bar: the error is NaN", tally.without_bar}}) {
    if (count > 0) rows.push_back({counted(what, count, "point")});
  }
  return rows;
}

Rect size_of_key(const Sheet& sheet, const std::vector<KeyRow>& rows) {
  double widest = 0;
  for (const KeyRow& row : rows) widest = std::max(widest, sheet.width_of({row.text, kKeySize}));
  return {0, 0, kSampleWidth + widest, kKeyRowHeight * static_cast<double>(rows.size())};
}

void draw_key(Sheet& sheet, const std::vector<KeyRow>& rows, Spot corner) {
  for (double y = corner.y + kKeyRowHeight / 2; const KeyRow& row : rows) {
    if (row.draw_sample) row.draw_sample(sheet, {corner.x + 10, y});
    sheet.write({row.text, kKeySize}, {corner.x + kSampleWidth, y}, 0);
    y += kKeyRowHeight;
  }
}

}  // namespace gridjit::console
