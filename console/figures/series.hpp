// What is drawn as a curve or as points.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gridjit::console {

struct Series {
  enum class Kind : std::uint8_t {
    Curve,
    Phase,  ///< A curve that breaks where it wraps round.
    Steps,  ///< `x` holds the edges of bins, and so has one more than `y`.
    Points,
  };

  Kind kind = Kind::Curve;
  std::string label{};
  std::vector<double> x{};
  std::vector<double> y{};
  std::vector<double> errors{};  ///< Half the length of each point's bar, if they have any.
  std::size_t style = 0;         ///< Chooses the colour, and the dashes or the marker.
};

}  // namespace gridjit::console
