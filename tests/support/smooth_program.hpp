// Random smooth functions of x and y, written with kinks, steps and patches that cancel.
#pragma once

#include <functional>
#include <string>

#include "canvas.hpp"

namespace support {

/// A value with its derivatives along two directions, and along both.
struct Jet {
  double value = 0;
  double first = 0;
  double second = 0;
  double both = 0;
};

struct SmoothTerm {
  std::string text;
  /// It is computed from the smooth form, without gridjit.
  std::function<Jet(const Jet& x, const Jet& y)> jet;
};

/// Its kinks and steps are where a part of it is whole, so a grid of halves meets many. The
/// `statements` that it needs are added to.
SmoothTerm random_smooth_term(Random& random, int depth, std::string& statements);

}  // namespace support
