#include "pictures/layer.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "job.hpp"

namespace gridjit::console {

Layer::Layer(std::string name, std::vector<double> all, std::size_t row_length, bool is_phase)
    : title(std::move(name)), values(std::move(all)), columns(row_length) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  bool is_whole = true;
  for (const double value : values) {
    stop_if_interrupted();
    if (std::isfinite(value)) {
      low = std::min(low, value);
      high = std::max(high, value);
      is_whole = is_whole && value == std::trunc(value);
    } else {
      ++(std::isnan(value) ? nans : value > 0 ? infinities : minus_infinities);
    }
  }
  if (is_phase) {
    palette = Palette::Cyclic;
    range = {-std::numbers::pi, std::numbers::pi};
  } else if (has_finite_values()) {
    range = {low, high, false, is_whole};
    // A rounding error across zero does not make data signed.
    if (std::min(-low, high) > 1e-6 * std::max(-low, high)) palette = Palette::Diverging;
  }
}

double Layer::blend(Ruler::Run across, Ruler::Run up) const {
  const std::size_t count = (across.end - across.begin) * (up.end - up.begin);
  if (count == 1) return values[up.begin * columns + across.begin];
  stop_if_interrupted();
  long double sum = 0;
  std::complex<double> direction = 0;
  for (std::size_t row = up.begin; row < up.end; ++row) {
    for (std::size_t column = across.begin; column < across.end; ++column) {
      const double value = values[row * columns + column];
      // Infinities of both signs must not add up to a NaN.
      if (std::isnan(value)) return value;
      if (!std::isinf(sum)) sum += value;
      if (palette == Palette::Cyclic) direction += std::polar(1.0, value);
    }
  }
  if (palette == Palette::Cyclic) return std::arg(direction);
  return static_cast<double>(sum / static_cast<long double>(count));
}

Scale Layer::colour_scale() const {
  if (palette != Palette::Diverging) return range;
  const long double reach = std::max(-range.low, range.high);
  return {-reach, reach};
}

Rgb Layer::colour(double value, bool has_true_colour) const {
  if (std::isnan(value)) return kNanColour;
  if (std::isinf(value)) return value > 0 ? kInfinityColour : kMinusInfinityColour;
  return colour_at(palette, colour_scale().share(value), has_true_colour);
}

bool Layer::has_finite_values() const {
  return nans + infinities + minus_infinities < values.size();
}

}  // namespace gridjit::console
