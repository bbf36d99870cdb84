// A series as shapes on the page, of which there are few however many points it has.
//
// Of the consecutive points of a curve that fall in one column half a point wide, the first, the
// lowest, the highest and the last give the same line as all of them. So 10 million points across
// 300 points of page become at most 2400, and a spike of one is among those.
#pragma once

#include <array>
#include <set>
#include <utility>
#include <vector>

#include "figures/flaws.hpp"
#include "figures/panel.hpp"

namespace gridjit::console {

struct Trace {
  Trace(const Panel& panel, const Series& series);

  /// Whether any of it is in `rect`.
  [[nodiscard]] bool meets(Rect rect) const;
  [[nodiscard]] bool has_many_dots() const { return dots.size() > 500; }

  std::vector<std::vector<Spot>> lines;
  std::vector<Spot> dots;  ///< The points, or those of a curve that have no neighbour.
  std::vector<std::array<Spot, 2>> bars;
  std::set<std::pair<Flaw, double>> flaws;  ///< With how far across each is.
};

void draw_trace(Sheet& sheet, const Panel& panel, const Series& series, const Trace& trace);

/// What stands for a series in a legend.
void draw_series_sample(Sheet& sheet, const Panel& panel, const Series& series, Spot centre);

/// What marks such a value of a curve.
void draw_flaw_mark(Sheet& sheet, Flaw flaw, Spot centre);

}  // namespace gridjit::console
