// The rows that explain a figure: its legend, and its notes on what the scales cannot show.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "figures/panel.hpp"

namespace gridjit::console {

/// They refer to the panels that they were made for.
struct KeyRow {
  std::string text;
  std::function<void(Sheet&, Spot centre)> draw_sample{};
};

std::vector<KeyRow> legend_of(const Panel& panel);

/// How many values are NaN, infinite, not positive on a logarithmic scale, or left out.
std::vector<KeyRow> notes_on(const std::vector<Panel>& panels);

/// What the rows take, with their top left corner at the origin.
Rect size_of_key(const Sheet& sheet, const std::vector<KeyRow>& rows);

void draw_key(Sheet& sheet, const std::vector<KeyRow>& rows, Spot corner);

}  // namespace gridjit::console
