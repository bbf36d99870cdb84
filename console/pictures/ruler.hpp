// Where the points of a dimension lie in a picture.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "field.hpp"
#include "pictures/scale.hpp"

namespace gridjit::console {

/// Coordinates rise to the right or upwards, and lie at their true distances. An axis in equal
/// ratios gets a logarithmic scale, and one that turns back is drawn by position.
class Ruler {
 public:
  /// The elements from `begin` to `end - 1`.
  struct Run {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  /// The dimension has two points or more. With `has_cells`, the scale reaches half a step past
  /// each end.
  Ruler(const Dimension& dimension, bool has_cells);

  /// Gives it cells, on a scale of this kind. A logarithmic one needs positive coordinates. Bins
  /// meet halfway between their points, even where those are in equal ratios.
  void lay_out_cells(bool is_logarithmic, bool are_bins);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The name, marked if the scale is logarithmic.
  [[nodiscard]] std::string title() const {
    return name_ + (scale_.is_logarithmic ? " (log)" : "");
  }
  [[nodiscard]] bool is_by_position() const { return is_by_position_; }
  [[nodiscard]] bool is_reversed() const { return is_reversed_; }
  [[nodiscard]] double least() const { return coordinates_.front(); }
  [[nodiscard]] const Scale& scale() const { return scale_; }
  [[nodiscard]] std::size_t size() const { return coordinates_.size(); }
  [[nodiscard]] double share(std::size_t element) const;
  /// Where the cells meet and end, in rising order from 0 to `size()`.
  [[nodiscard]] long double edge(std::size_t number) const;

  /// For each pixel, the points in it, or if there are none, the nearest.
  [[nodiscard]] std::vector<Run> runs(std::size_t pixels) const;
  /// One for each point, or for uneven points enough to show the closest, within reason.
  [[nodiscard]] std::size_t natural_pixels() const;
  /// As in "x from 0 to 1".
  [[nodiscard]] std::string describe() const;

 private:
  std::string name_;
  std::vector<double> coordinates_;  ///< In rising order.
  bool is_reversed_ = false;
  bool is_by_position_ = false;
  bool is_even_ = false;
  bool has_geometric_cells_ = false;
  Scale scale_;
};

}  // namespace gridjit::console
