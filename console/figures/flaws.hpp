// Values that have no place on a scale.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "pictures/scale.hpp"

namespace gridjit::console {

enum class Flaw : std::uint8_t { Nan, Infinity, MinusInfinity, NotPositive };

inline std::optional<Flaw> flaw_of(double value, const Scale& scale) {
  if (std::isnan(value)) return Flaw::Nan;
  if (std::isinf(value)) return value > 0 ? Flaw::Infinity : Flaw::MinusInfinity;
  return scale.is_logarithmic && value <= 0 ? std::optional(Flaw::NotPositive) : std::nullopt;
}

}  // namespace gridjit::console
