// A colour map as an image on the page, and its colour bar.
//
// Where several points share a pixel, it shows the least or the greatest of them, whichever is
// further from the mean of those and their neighbours. A mean would turn one point of 1 among a
// hundred zeros into 0.01, while the bar reached 1.
#pragma once

#include "figures/flaws.hpp"
#include "figures/panel.hpp"

namespace gridjit::console {

void draw_map_image(Sheet& sheet, const Panel& panel, const ColourMap& map);

/// To the right of the frame. An end is pointed if values lie beyond it.
void draw_map_bar(Sheet& sheet, Rect frame, const ColourMap& map);

Rgb colour_of_flaw(Flaw flaw);

}  // namespace gridjit::console
