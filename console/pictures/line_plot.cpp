#include "pictures/line_plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "job.hpp"
#include "pictures/frame.hpp"

namespace gridjit::console {
namespace {

/// Visible on dark and on light backgrounds.
constexpr Rgb kCurveColour{0, 160, 190};

/// Braille patterns give each cell 2 by 4 dots. Rows of dots count from the bottom.
class Dots {
 public:
  explicit Dots(const Frame& frame)
      : frame_(frame), cells_(static_cast<std::size_t>(frame.columns * frame.rows)) {}

  struct Place {
    int column = 0;
    int row = 0;

    friend bool operator==(const Place&, const Place&) = default;
  };

  /// Heights run between the middles of the end rows, where their ticks are.
  [[nodiscard]] Place place(double across, double up) const {
    return {part_at(across, 2 * frame_.columns),
            part_at((up * (frame_.rows - 1) + 0.5) / frame_.rows, 4 * frame_.rows)};
  }

  void join(Place from, Place to) {
    const int steps = std::max({std::abs(to.column - from.column), std::abs(to.row - from.row), 1});
    for (int step = 0; step <= steps; ++step) {
      const auto between = [&](double a, double b) {
        return static_cast<int>(std::lround(a + (b - a) * step / steps));
      };
      set({between(from.column, to.column), between(from.row, to.row)});
    }
  }

  void draw(Canvas& canvas) const {
    for (int row = 0; row < frame_.rows; ++row) {
      for (int column = 0; column < frame_.columns; ++column) {
        const unsigned bits = cells_[cell_at(column, row)];
        if (bits == 0) continue;
        const std::string braille{'\xE2', static_cast<char>(0xA0U + bits / 64),
                                  static_cast<char>(0x80U + bits % 64)};
        canvas.put(frame_.left + column, frame_.top + frame_.rows - 1 - row,
                   {canvas.glyph(braille.c_str(), "*"), kCurveColour});
      }
    }
  }

 private:
  [[nodiscard]] std::size_t cell_at(int column, int row) const {
    const int cell = row * frame_.columns + column;
    return static_cast<std::size_t>(cell);
  }

  void set(Place dot) {
    constexpr std::array<std::array<unsigned, 4>, 2> kBits{{{64, 4, 2, 1}, {128, 32, 16, 8}}};
    cells_[cell_at(dot.column / 2, dot.row / 4)] |=
        kBits[static_cast<std::size_t>(dot.column % 2)][static_cast<std::size_t>(dot.row % 4)];
  }

  Frame frame_;
  std::vector<unsigned> cells_;
};

/// Every point is drawn, so no spike is lost between columns.
void draw_curve(Canvas& canvas, const Frame& frame, const Ruler& ruler, const Layer& layer,
                const Scale& scale) {
  Dots dots(frame);
  Dots::Place latest{-1, -1};
  for (std::size_t i = 0; i < ruler.size(); ++i) {
    stop_if_interrupted();
    const double value = layer.values[i];
    if (!std::isfinite(value)) continue;
    const Dots::Place place = dots.place(ruler.share(i), scale.share(value));
    if (place == latest) continue;
    const bool is_joined = i > 0 && std::isfinite(layer.values[i - 1]) &&
                           (layer.palette != Palette::Cyclic ||
                            std::abs(value - layer.values[i - 1]) <= std::numbers::pi);
    dots.join(is_joined ? latest : place, place);
    latest = place;
  }
  dots.draw(canvas);
  for (std::size_t i = 0; i < ruler.size(); ++i) {
    const double value = layer.values[i];
    if (std::isfinite(value)) continue;
    // A NaN lies on the axis, since it has no height.
    const int row = std::isnan(value) ? frame.rows : (value > 0 ? 0 : frame.rows - 1);
    canvas.put(frame.left + part_at(ruler.share(i), frame.columns), frame.top + row,
               line_plot_mark(canvas, value));
  }
}

}  // namespace

Canvas::Cell line_plot_mark(const Canvas& canvas, double value) {
  if (std::isnan(value)) return {"?", kNanColour};
  return {value > 0 ? canvas.glyph("↑", "^") : canvas.glyph("↓", "v")};
}

bool draw_line_plots(Canvas& canvas, const Plane& plane) {
  constexpr int kMostColumns = 120;
  constexpr int kRowsAround = 3;
  const Terminal& terminal = canvas.terminal();
  const Ruler& ruler = plane.rulers.front();
  Frame frame;
  const int most_rows =
      std::clamp((terminal.rows - 4) / static_cast<int>(plane.layers.size()) - kRowsAround, 5, 17);
  std::vector<Scale> scales;
  std::vector<std::vector<Tick>> ticks;
  for (const Layer& layer : plane.layers) {
    Scale& scale = scales.emplace_back(layer.range);
    if (layer.palette == Palette::Cyclic) {
      ticks.push_back({{0, canvas.glyph("-π", "-pi")}, {0.5, "0"}, {1, canvas.glyph("π", "pi")}});
    } else {
      ticks.push_back(layer.has_finite_values() ? scale.round_out(std::max(most_rows / 2 - 1, 3))
                                                : std::vector<Tick>());
    }
    frame.left = std::max(frame.left, left_margin(ticks.back()));
  }
  frame.columns =
      std::min(terminal.columns - frame.left - right_margin(ruler.title(), terminal), kMostColumns);
  if (frame.columns < Frame::kLeastColumns) return false;

  for (std::size_t i = 0; i < plane.layers.size(); ++i) {
    canvas.write(frame.left - 1, canvas.rows(), plane.layers[i].title, terminal.columns);
    frame.top = canvas.rows();
    // A whole number of rows between ticks puts each label at its very height.
    const int steps = static_cast<int>(ticks[i].size()) - 1;
    frame.rows = steps > 0 ? std::max((most_rows - 1) / steps, 1) * steps + 1 : 3;
    draw_left_axis(canvas, frame, ticks[i], true);
    draw_bottom_axis(canvas, frame, ruler.scale(), ruler.title());
    draw_curve(canvas, frame, ruler, plane.layers[i], scales[i]);
  }
  return true;
}

}  // namespace gridjit::console
