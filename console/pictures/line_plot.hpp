// Curves over one dimension.
#pragma once

#include "pictures/canvas.hpp"
#include "pictures/plane.hpp"

namespace gridjit::console {

/// One plot for each layer, one above the other. It returns false if the canvas is too narrow.
bool draw_line_plots(Canvas& canvas, const Plane& plane);

/// What marks a NaN or an infinity at its place along the curve.
Canvas::Cell line_plot_mark(const Canvas& canvas, double value);

}  // namespace gridjit::console
