// The labelled axes around a plot.
#pragma once

#include <string>
#include <vector>

#include "pictures/canvas.hpp"
#include "pictures/scale.hpp"

namespace gridjit::console {

/// The cells that hold a plot's data.
struct Frame {
  static constexpr int kLeastColumns = 8;

  int left = 0;
  int top = 0;
  int columns = 0;
  int rows = 0;
};

/// Which of `count` equal parts a share from 0 to 1 falls in.
int part_at(double share, int count);

/// The columns that the left axis takes, with these labels.
int left_margin(const std::vector<Tick>& ticks);
/// The columns that the bottom axis takes beyond the frame, with this title.
int right_margin(const std::string& title, const Terminal& terminal);

void draw_left_axis(Canvas& canvas, const Frame& frame, const std::vector<Tick>& ticks,
                    bool has_labels);
/// It takes two rows.
void draw_bottom_axis(Canvas& canvas, const Frame& frame, const Scale& scale,
                      const std::string& title);

}  // namespace gridjit::console
