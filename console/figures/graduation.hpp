// The ticks of a figure's axes and colour bars, with their numbers set as in print.
#pragma once

#include <string>

#include "figures/panel.hpp"

namespace gridjit::console {

/// Its ticks, numbers and label, below the bottom of `frame`.
void draw_dial_below(Sheet& sheet, const Dial& dial, Rect frame);

/// The same at its left side, or its right.
void draw_dial_beside(Sheet& sheet, const Dial& dial, Rect frame, bool is_on_right);

/// Those that the numbers and the notes may need beyond ASCII.
inline constexpr const char* kSignsOfFigures = "−×π≤";

}  // namespace gridjit::console
