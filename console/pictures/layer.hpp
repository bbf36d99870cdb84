// One real quantity over a line or a plane, and how its values become colours.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "pictures/colours.hpp"
#include "pictures/ruler.hpp"
#include "pictures/scale.hpp"

namespace gridjit::console {

struct Layer {
  /// `all` comes row by row from the bottom, with `row_length` in each.
  Layer(std::string name, std::vector<double> all, std::size_t row_length, bool is_phase = false);

  /// What stands for some points: their mean, but NaN or an infinity if one of them is.
  [[nodiscard]] double blend(Ruler::Run across, Ruler::Run up) const;
  /// `range`, widened for signed values to have zero in the middle.
  [[nodiscard]] Scale colour_scale() const;
  [[nodiscard]] Rgb colour(double value, bool has_true_colour) const;
  [[nodiscard]] bool has_finite_values() const;

  std::string title;
  std::vector<double> values;
  std::size_t columns;
  Palette palette = Palette::Sequential;
  Scale range;  ///< Of the finite values, or of all phases.
  std::size_t nans = 0;
  std::size_t infinities = 0;
  std::size_t minus_infinities = 0;
};

}  // namespace gridjit::console
