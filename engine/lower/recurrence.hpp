// Adds loops to a program: those that are written, their derivatives, and the search of interp.
#pragma once

#include <span>
#include <vector>

#include "engine/lower/draft.hpp"

namespace gridjit::lower {

/// One number of a loop's state.
struct Cell {
  Number carried;
  Number first;
  Number next;
};

/// Stands for a number at the start of a turn. `turn` is from Draft::turn, or 0 if no reduction can
/// depend on it.
Number new_carried(Draft& draft, const StateType& type, ir::IndexSet turn);

/// Adds `loop` with `cells` as more of its state, and returns their values after the last turn.
std::vector<Number> add_recurrence(Draft& draft, ir::Recurrence loop, std::span<const Cell> cells);

}  // namespace gridjit::lower
