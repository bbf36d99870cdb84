#include "pictures/colour_map.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "pictures/frame.hpp"

namespace gridjit::console {
namespace {

constexpr int kPanelGap = 3;
constexpr int kComfortableColumns = 18;

/// Width over height. It is the true one if the axes might well be in one unit.
double aspect_of(const Plane& plane) {
  const Scale& across = plane.rulers[0].scale();
  const Scale& up = plane.rulers[1].scale();
  const long double ratio = (across.high - across.low) / (up.high - up.low);
  const bool is_comparable =
      !across.is_logarithmic && !up.is_logarithmic && ratio > 0.45L && ratio < 4.1L;
  return is_comparable ? static_cast<double>(ratio) : 2;
}

void draw_map_cells(Canvas& canvas, const Frame& frame, const Plane& plane, const Layer& layer) {
  // A half block shows two colours, which makes its pixels nearly square.
  const bool has_halves = canvas.terminal().has_colour && canvas.terminal().has_unicode;
  const std::vector<Ruler::Run> across =
      plane.rulers[0].runs(static_cast<std::size_t>(frame.columns));
  const std::vector<Ruler::Run> up =
      plane.rulers[1].runs(static_cast<std::size_t>(frame.rows) * (has_halves ? 2 : 1));
  for (std::size_t j = 0; j < static_cast<std::size_t>(frame.rows); ++j) {
    for (std::size_t i = 0; i < across.size(); ++i) {
      const auto pixel = [&](std::size_t row) {
        return colour_map_cell(canvas, layer, layer.blend(across[i], up[row]));
      };
      const Canvas::Cell cell =
          has_halves ? Canvas::Cell{"▀", pixel(2 * j + 1).paper, pixel(2 * j).paper} : pixel(j);
      canvas.put(frame.left + static_cast<int>(i), frame.top + frame.rows - 1 - static_cast<int>(j),
                 cell);
    }
  }
}

/// Returns a note to take the place of labels that do not fit.
std::string draw_colour_bar(Canvas& canvas, const Frame& frame, const Layer& layer) {
  if (!layer.has_finite_values()) return {};
  const Scale scale = layer.colour_scale();
  const int row = frame.top + frame.rows + 2;
  for (int i = 0; i < frame.columns; ++i) {
    const long double value = scale.low + (scale.high - scale.low) * i / (frame.columns - 1);
    canvas.put(frame.left + i, row, colour_map_cell(canvas, layer, static_cast<double>(value)));
  }
  const bool is_phase = layer.palette == Palette::Cyclic;
  const std::string low = is_phase ? canvas.glyph("-π", "-pi") : scale.label(scale.low);
  const std::string high = is_phase ? canvas.glyph("π", "pi") : scale.label(scale.high);
  if (scale.low == scale.high) {
    if (columns_of(low) > frame.columns) return fmt::format("{} = {}", layer.title, low);
    canvas.write(frame.left + (frame.columns - columns_of(low)) / 2, row + 1, low, frame.columns);
    return {};
  }
  if (columns_of(low) + 2 + columns_of(high) > frame.columns) {
    return fmt::format("{} from {} to {}", layer.title.empty() ? "scale" : layer.title, low, high);
  }
  canvas.write(frame.left, row + 1, low, frame.columns);
  canvas.write(frame.left + frame.columns - columns_of(high), row + 1, high, frame.columns);
  if (layer.palette != Palette::Sequential && columns_of(low) + 2 < frame.columns / 2)
    canvas.put(frame.left + frame.columns / 2, row + 1, {"0"});
  return {};
}

}  // namespace

Canvas::Cell colour_map_cell(const Canvas& canvas, const Layer& layer, double value) {
  if (canvas.terminal().has_colour)
    return {" ", std::nullopt, layer.colour(value, canvas.terminal().has_true_colour)};
  if (std::isnan(value)) return {"?"};
  if (std::isinf(value)) return {value > 0 ? "^" : "v"};
  // By the ink that they take. Signed values fade to a blank at zero from both sides.
  const std::string_view shades = layer.palette == Palette::Diverging ? "=~-, .+*#" : " .:-=+*#%@";
  const int shade = part_at(layer.colour_scale().share(value), static_cast<int>(shades.size()));
  return {std::string(1, shades[static_cast<std::size_t>(shade)])};
}

bool draw_colour_maps(Canvas& canvas, const Plane& plane) {
  const Terminal& terminal = canvas.terminal();
  const Ruler& across = plane.rulers[0];
  const Ruler& up = plane.rulers[1];
  const int count = static_cast<int>(plane.layers.size());
  const int most_rows = std::clamp(terminal.rows - 8 - canvas.rows(), 6, 32);
  // Fewer rows may have other labels, so the margin is one that suits them all.
  const auto ticks_for = [&](int rows) {
    return up.scale().ticks(std::clamp((rows + 1) / 3, 1, 8));
  };
  int margin = std::min(columns_of(up.title()), terminal.columns / 4) + 2;
  for (int rows = 1; rows <= most_rows; ++rows)
    margin = std::max(margin, left_margin(ticks_for(rows)));
  const int room = terminal.columns - margin - right_margin(across.title(), terminal);
  if (room < Frame::kLeastColumns) return false;

  int abreast = std::clamp((room + kPanelGap) / (kComfortableColumns + kPanelGap), 1, count);
  abreast = (count - 1) / ((count - 1) / abreast + 1) + 1;
  const double columns_for_row = 2 * aspect_of(plane);
  Frame frame;
  frame.columns = std::min(
      (room + kPanelGap) / abreast - kPanelGap,
      std::max(static_cast<int>(std::lround(most_rows * columns_for_row)), Frame::kLeastColumns));
  frame.rows =
      std::clamp(static_cast<int>(std::lround(frame.columns / columns_for_row)), 3, most_rows);

  std::vector<std::string> notes;
  for (int i = 0; i < count; ++i) {
    const Layer& layer = plane.layers[static_cast<std::size_t>(i)];
    const bool is_first = i % abreast == 0;
    const bool is_last = (i + 1) % abreast == 0 || i + 1 == count;
    frame.left = margin + i % abreast * (frame.columns + kPanelGap);
    if (is_first) {
      frame.top = canvas.rows() + 1;
      canvas.write(std::max(margin - 2 - columns_of(up.title()), 0), frame.top - 1, up.title(),
                   margin - 2);
    }
    canvas.write(frame.left + std::max(frame.columns - columns_of(layer.title), 0) / 2,
                 frame.top - 1, layer.title, frame.columns);
    draw_left_axis(canvas, frame, ticks_for(frame.rows), is_first);
    draw_bottom_axis(canvas, frame, across.scale(), is_last ? across.title() : "");
    draw_map_cells(canvas, frame, plane, layer);
    notes.push_back(draw_colour_bar(canvas, frame, layer));
  }
  for (const std::string& note : notes) canvas.add_note(note);
  return true;
}

}  // namespace gridjit::console
