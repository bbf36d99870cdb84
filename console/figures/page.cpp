#include "figures/page.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "figures/graduation.hpp"
#include "figures/keys.hpp"
#include "figures/map_image.hpp"
#include "figures/trace.hpp"

namespace gridjit::console {
namespace {

constexpr double kTitleSize = 12;
constexpr double kSpacing = 9;

Rect united(Rect a, Rect b) {
  const double left = std::min(a.left, b.left);
  const double top = std::min(a.top, b.top);
  return {left, top, std::max(a.right(), b.right()) - left, std::max(a.bottom(), b.bottom()) - top};
}

/// A corner or a side of the frame where it hides nothing, or else beside the frame. A map's is
/// below it.
Rect place_legend(const Sheet& gauge, const Panel& panel, const std::vector<Trace>& traces) {
  constexpr double kBelowAxis = 38;
  const Rect frame = panel.frame;
  Rect legend = size_of_key(gauge, legend_of(panel));
  if (panel.map) return {0, frame.bottom() + kBelowAxis, legend.width, legend.height};
  const Spot play{frame.width - legend.width - 2 * kSpacing,
                  frame.height - legend.height - 2 * kSpacing};
  for (const Spot share :
       {Spot{1, 0}, {0, 0}, {1, 1}, {0, 1}, {1, 0.5}, {0, 0.5}, {0.5, 0}, {0.5, 1}}) {
    legend.left = kSpacing + share.x * play.x;
    legend.top = kSpacing + share.y * play.y;
    const auto is_in_way = [&](const Trace& trace) { return trace.meets(legend.grown(6)); };
    if (play.x >= 0 && play.y >= 0 && std::ranges::none_of(traces, is_in_way)) return legend;
  }
  return {frame.right() + 2 * kSpacing, 3, legend.width, legend.height};
}

class PlacedPanel {
 public:
  PlacedPanel(const Sheet& gauge, const Panel& panel) : panel_(panel) {
    for (const Series& series : panel.series) traces_.emplace_back(panel, series);
    if (panel.has_legend) legend_ = place_legend(gauge, panel, traces_);
    extents = gauge.extents_of([&](Sheet& sheet) { draw_surroundings(sheet); });
  }

  void draw_surroundings(Sheet& sheet) const {
    const Rect frame = panel_.frame;
    sheet.outline(frame, {});
    draw_dial_below(sheet, panel_.across, frame);
    draw_dial_beside(sheet, panel_.up, frame, false);
    sheet.write({panel_.heading, 9}, {frame.width / 2, -9}, 0.5);
    if (panel_.map) draw_map_bar(sheet, frame, *panel_.map);
    if (!legend_) return;
    draw_key(sheet, legend_of(panel_), {legend_->left, legend_->top});
    // Without a box, a sample could pass for a point.
    if (!panel_.map) sheet.outline(legend_->grown(3), {{190, 190, 190}, 0.5});
  }

  void draw_contents(Sheet& sheet) const {
    if (panel_.map) draw_map_image(sheet, panel_, *panel_.map);
    // A cloud of points would hide the curve that is fitted to it.
    for (const bool is_below : {true, false}) {
      for (std::size_t s = 0; s < traces_.size(); ++s) {
        if (traces_[s].has_many_dots() == is_below)
          draw_trace(sheet, panel_, panel_.series[s], traces_[s]);
      }
    }
  }

  Rect extents;  ///< From its own origin.
  Spot origin;

 private:
  const Panel& panel_;
  std::vector<Trace> traces_;
  std::optional<Rect> legend_;
};

/// Sets the origins so that the frames line up in rows and columns, and returns what all cover.
Rect arrange(std::vector<PlacedPanel>& panels, std::size_t columns) {
  constexpr double kGap = 12;
  std::vector<Rect> of_columns(columns);
  std::vector<Rect> of_rows((panels.size() - 1) / columns + 1);
  for (std::size_t p = 0; p < panels.size(); ++p) {
    for (Rect* line : {&of_columns[p % columns], &of_rows[p / columns]})
      *line = united(*line, panels[p].extents);
  }
  Rect all;
  for (std::size_t p = 0; p < panels.size(); ++p) {
    const std::size_t column = p % columns;
    const std::size_t row = p / columns;
    Spot& origin = panels[p].origin;
    if (column > 0) {
      origin.x =
          panels[p - 1].origin.x + of_columns[column - 1].right() + kGap - of_columns[column].left;
    }
    if (row > 0)
      origin.y = panels[p - columns].origin.y + of_rows[row - 1].bottom() + kGap - of_rows[row].top;
    const Rect own = panels[p].extents;
    all = united(all, {origin.x + own.left, origin.y + own.top, own.width, own.height});
  }
  return all;
}

std::size_t count_columns(const std::vector<Panel>& panels) {
  constexpr double kWidestAbreast = 250;
  if (!panels.front().map || panels.front().frame.width > kWidestAbreast) return 1;
  return panels.size() == 4 ? 2 : std::min<std::size_t>(panels.size(), 3);
}

/// Broken at blanks.
std::vector<std::string> title_lines(const Sheet& gauge, const std::string& title, double width) {
  std::vector<std::string> lines;
  for (const auto letters : std::views::split(title, ' ')) {
    const std::string word(letters.begin(), letters.end());
    if (lines.empty() || gauge.width_of({lines.back() + " " + word, kTitleSize}) > width) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  return lines;
}

}  // namespace

std::string render_page(const Sheet& gauge, FigureFormat format, const std::string& title,
                        const std::vector<Panel>& panels) {
  constexpr double kNarrowestTitle = 250;
  std::vector<PlacedPanel> placed;
  for (const Panel& panel : panels) placed.emplace_back(gauge, panel);
  const std::size_t columns = count_columns(panels);
  const Rect body = arrange(placed, columns);
  const double frames_width = placed[columns - 1].origin.x + panels[columns - 1].frame.width;
  const std::vector<std::string> lines =
      title_lines(gauge, title, std::max(frames_width + 40, kNarrowestTitle));
  const std::vector<KeyRow> notes = notes_on(panels);

  const Sheet::Drawing captions = [&](Sheet& sheet) {
    for (double y = body.top - kSpacing - 3; const std::string& line : std::views::reverse(lines)) {
      sheet.write({line, kTitleSize}, {frames_width / 2, y}, 0.5);
      y -= 1.25 * kTitleSize;
    }
    draw_key(sheet, notes, {0, body.bottom() + 3});
  };
  const Rect page = united(body, gauge.extents_of(captions)).grown(6);
  return gauge.render(format, page, [&](Sheet& sheet) {
    for (const PlacedPanel& panel : placed) {
      sheet.draw_at(panel.origin, [&](Sheet& shifted) {
        panel.draw_contents(shifted);
        panel.draw_surroundings(shifted);
      });
    }
    captions(sheet);
  });
}

}  // namespace gridjit::console
