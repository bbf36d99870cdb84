// Values over two dimensions, as colours or as shades of text.
#pragma once

#include "pictures/canvas.hpp"
#include "pictures/plane.hpp"

namespace gridjit::console {

/// One map for each layer with its scale below, side by side where they fit. It returns false if
/// the canvas is too narrow.
bool draw_colour_maps(Canvas& canvas, const Plane& plane);

/// What a cell with this one value looks like.
Canvas::Cell colour_map_cell(const Canvas& canvas, const Layer& layer, double value);

}  // namespace gridjit::console
