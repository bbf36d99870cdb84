#include "pictures/frame.hpp"

#include <algorithm>
#include <utility>

namespace gridjit::console {
namespace {

struct PlacedTick {
  int column;
  int label_column;
  std::string label;
};

/// Those whose labels fit side by side under the frame.
std::vector<PlacedTick> place_ticks(const std::vector<Tick>& ticks, const Frame& frame) {
  std::vector<PlacedTick> placed;
  int free = frame.left - 1;
  for (const Tick& tick : ticks) {
    const int column = frame.left + part_at(tick.share, frame.columns);
    const int width = columns_of(tick.label);
    const int start = std::min(std::max(column - width / 2, frame.left - 1),
                               frame.left + frame.columns + 1 - width);
    if (start < free) continue;
    placed.push_back({column, start, tick.label});
    free = start + width + 2;
  }
  return placed;
}

}  // namespace

int part_at(double share, int count) {
  return static_cast<int>(std::clamp(share * count, 0.0, count - 1.0));
}

int left_margin(const std::vector<Tick>& ticks) {
  int widest = 0;
  for (const Tick& tick : ticks) widest = std::max(widest, columns_of(tick.label));
  return widest + 2;
}

int right_margin(const std::string& title, const Terminal& terminal) {
  return 1 + std::min(columns_of(title), terminal.columns / 4);
}

void draw_left_axis(Canvas& canvas, const Frame& frame, const std::vector<Tick>& ticks,
                    bool has_labels) {
  for (int row = 0; row < frame.rows; ++row)
    canvas.put(frame.left - 1, frame.top + row, {canvas.glyph("│", "|")});
  int taken = -1;
  for (const Tick& tick : ticks) {
    const int row = frame.top + frame.rows - 1 - part_at(tick.share, frame.rows);
    if (row == std::exchange(taken, row)) continue;
    canvas.put(frame.left - 1, row, {canvas.glyph("┤", "+")});
    const int width = columns_of(tick.label);
    if (has_labels) canvas.write(frame.left - 2 - width, row, tick.label, width);
  }
}

void draw_bottom_axis(Canvas& canvas, const Frame& frame, const Scale& scale,
                      const std::string& title) {
  const int row = frame.top + frame.rows;
  canvas.put(frame.left - 1, row, {canvas.glyph("└", "+")});
  for (int column = 0; column < frame.columns; ++column)
    canvas.put(frame.left + column, row, {canvas.glyph("─", "-")});
  canvas.write(frame.left + frame.columns + 1, row, title, canvas.terminal().columns);

  std::vector<PlacedTick> placed;
  for (int steps = std::clamp(frame.columns / 5, 1, 10); steps > 0; --steps) {
    const std::vector<Tick> ticks = scale.ticks(steps);
    placed = place_ticks(ticks, frame);
    if (placed.size() == ticks.size()) break;
  }
  for (const PlacedTick& tick : placed) {
    canvas.put(tick.column, row, {canvas.glyph("┬", "+")});
    canvas.write(tick.label_column, row + 1, tick.label, columns_of(tick.label));
  }
}

}  // namespace gridjit::console
