// One framed plot of a figure: what it shows, and where its values lie on the page.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "figures/series.hpp"
#include "figures/sheet.hpp"
#include "pictures/layer.hpp"
#include "pictures/ruler.hpp"

namespace gridjit::console {

struct Dial {
  Scale scale{};
  std::string label{};
  bool is_phase = false;
};

struct ColourMap {
  Layer layer;
  Ruler across;
  Ruler up;
  Dial bar;
};

struct Panel {
  Dial across{};
  Dial up{};
  std::string heading{};
  std::optional<ColourMap> map{};
  std::vector<Series> series{};
  bool has_legend = false;
  Rect frame{};  ///< Its top left corner is the origin of the panel's drawing.

  [[nodiscard]] double x_of(long double value) const {
    return frame.width * bounded_share(across.scale, value);
  }
  [[nodiscard]] double y_of(long double value) const {
    return frame.height * (1 - bounded_share(up.scale, value));
  }

 private:
  /// cairo's coordinates overflow. This far out, a line meets the frame where it should.
  static double bounded_share(const Scale& scale, long double value) {
    constexpr double kFar = 200;
    return scale.is_logarithmic && value <= 0 ? -kFar : std::clamp(scale.share(value), -kFar, kFar);
  }
};

}  // namespace gridjit::console
