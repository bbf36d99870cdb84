// What a function of one point computes.
#pragma once

#include "engine/step/step.hpp"

namespace gridjit::step {

struct Point {
  /// Of rank 0, with nothing uniform but constants. Load i is parameter i, and each store is a
  /// result; all have the step's dtype.
  Step step;
  std::size_t variables = 0;  ///< The last loads read so many of the host's, and are no parameters.
  bool takes_detours = false;  ///< As its program does.

  [[nodiscard]] std::size_t parameters() const { return step.loads.size() - variables; }
};

}  // namespace gridjit::step
