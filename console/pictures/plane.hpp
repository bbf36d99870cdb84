// Chooses what a picture shows of a result.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "field.hpp"
#include "pictures/layer.hpp"
#include "pictures/ruler.hpp"
#include "slabs.hpp"

namespace gridjit::console {

/// The places of the dimensions that run across and up: of those with several points, x and y, or
/// else the first two. There may be one, or none.
std::vector<std::size_t> shown_dimensions(const Outline& result);

/// All of those and of the components, at the middle of every other dimension.
Box shown_box(const Outline& result);

struct Plane {
  std::vector<Ruler> rulers;
  /// The values, each component, or the modulus and the phase.
  std::vector<Layer> layers;
  std::string slice;  ///< As in "z = 0.5 (position 32)"; empty if there are no other dimensions.
};

/// The field has a dimension to show. A vector that is complex, or longer than `most_components`,
/// gives its modulus.
Plane plane_of(const Field& field, std::int64_t most_components);

}  // namespace gridjit::console
