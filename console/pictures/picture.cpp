#include "pictures/picture.hpp"

#include <limits>

#include <fmt/format.h>

#include "pictures/colour_map.hpp"
#include "pictures/line_plot.hpp"

namespace gridjit::console {
namespace {

/// Says what stands for NaN and the infinities, where there are any.
void add_legend(Canvas& canvas, const Plane& plane) {
  const auto explain = [&](std::size_t Layer::* counted, const char* name, double value) {
    std::size_t count = 0;
    for (const Layer& layer : plane.layers) {
      // A phase is NaN just where its modulus is.
      if (layer.palette != Palette::Cyclic) count += layer.*counted;
    }
    if (count == 0) return;
    canvas.add_note(fmt::format("{} ({} value{})", name, count, count == 1 ? "" : "s"),
                    plane.rulers.size() == 1 ? line_plot_mark(canvas, value)
                                             : colour_map_cell(canvas, plane.layers[0], value));
  };
  explain(&Layer::nans, "NaN", std::numeric_limits<double>::quiet_NaN());
  explain(&Layer::infinities, "inf", std::numeric_limits<double>::infinity());
  explain(&Layer::minus_infinities, "-inf", -std::numeric_limits<double>::infinity());
}

}  // namespace

std::string draw(const Field& field, const Terminal& terminal) {
  constexpr std::int64_t kMostPanels = 4;
  if (shown_dimensions(field).empty()) return {};
  const Plane plane = plane_of(field, kMostPanels);
  Canvas canvas(terminal);
  if (!plane.slice.empty()) canvas.add_note("slice at " + plane.slice);
  if (plane.rulers.size() == 1 ? draw_line_plots(canvas, plane) : draw_colour_maps(canvas, plane)) {
    add_legend(canvas, plane);
  } else {
    canvas.add_note("too narrow to draw in");
  }
  return canvas.render();
}

}  // namespace gridjit::console
