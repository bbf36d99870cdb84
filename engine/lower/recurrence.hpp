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

/// Where the twin of a counter lies, if reals of this type count beside it. 2*n + 1 is still exact.
constexpr ir::Interval counter_range(ir::Type real) {
  return {-exact_limit(real) / 4, exact_limit(real) / 4};
}

/// Stands for a number at the start of a turn. `turn` is from Draft::turn, or 0 if no reduction can
/// depend on it.
Number new_carried(Draft& draft, const StateType& type, ir::IndexSet turn);

/// Adds `loop` with `cells` as more of its state, and returns their values after the last turn.
std::vector<Number> add_recurrence(Draft& draft, ir::Recurrence loop, std::span<const Cell> cells);

/// A loop that takes its turns at few points, and none at the others.
class RareLoop {
 public:
  RareLoop(Draft& draft, std::int64_t turns, Scalar condition);

  /// State of the same type as `value`.
  Number carried_like(const Number& value);
  /// The values of `cells` after the last turn, without traces or faults.
  std::vector<Number> close(std::span<const Cell> cells);

 private:
  Draft& draft_;
  ir::Recurrence loop_;
};

}  // namespace gridjit::lower
