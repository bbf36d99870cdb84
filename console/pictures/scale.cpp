#include "pictures/scale.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace gridjit::console {
namespace {

/// An end that misses a tick by this share of a step has been rounded, and counts as on it.
constexpr long double kSlack = 1e-6L;

/// 1, 2 or 5 times a power of ten.
long double round_step(const Scale& scale, int steps) {
  const long double least = (scale.high - scale.low) / std::max(steps, 1);
  if (scale.is_whole && least <= 1) return 1;
  const long double power = std::pow(10.0L, std::floor(std::log10(least)));
  for (const long double factor : {1.0L, 2.0L, 5.0L}) {
    if (factor * power >= least * (1 - 1e-9L)) return factor * power;
  }
  return 10 * power;
}

/// Written down to the decimal place of `step`.
std::string label_to_step(long double value, long double step) {
  if (value == 0) return "0";
  const auto place = [](long double number) {
    return static_cast<int>(std::floor(std::log10(std::abs(number)) + 1e-12L));
  };
  // Up to a million, plain digits read better than an exponent.
  const int plain_digits = place(value) < 6 ? place(value) + 1 : 1;
  const int digits = std::max({place(value) - place(step) + 1, plain_digits, 1});
  return fmt::format("{:.{}g}", value, std::min(digits, 18));
}

/// At the multiples of `step` from `first` to `last` times it.
std::vector<Tick> ticks_at_multiples(const Scale& scale, long double step, long double first,
                                     long double last) {
  std::vector<Tick> ticks;
  for (int i = 0; i <= last - first; ++i) {
    const long double value = (first + i) * step;
    ticks.push_back({scale.share(value), label_to_step(value, step), value});
  }
  return ticks;
}

std::vector<Tick> decade_ticks(const Scale& scale, int steps) {
  const auto first = static_cast<int>(std::ceil(std::log10(scale.low) - 1e-9L));
  const auto last = static_cast<int>(std::floor(std::log10(scale.high) + 1e-9L));
  const int stride = (last - first - 1) / std::max(steps, 1) + 1;
  std::vector<Tick> ticks;
  for (int decade = first; first < last && decade <= last; decade += stride) {
    const long double value = std::pow(10.0L, decade);
    ticks.push_back(
        {scale.share(value),
         std::abs(decade) < 4 ? label_to_step(value, value) : fmt::format("1e{}", decade), value});
  }
  return ticks;
}

}  // namespace

double Scale::share(long double value) const {
  if (low == high) return 0.5;
  return static_cast<double>(is_logarithmic ? std::log(value / low) / std::log(high / low)
                                            : (value - low) / (high - low));
}

std::vector<Tick> Scale::ticks(int steps) const {
  if (low == high) return {{0.5, label(low), low}};
  std::vector<Tick> found = is_logarithmic ? decade_ticks(*this, steps) : std::vector<Tick>();
  // One label alone would give no scale.
  for (steps = std::max(steps, 1); found.size() < 2; ++steps) {
    const long double step = round_step(*this, steps);
    found = ticks_at_multiples(*this, step, std::ceil(low / step - kSlack),
                               std::floor(high / step + kSlack));
    if (is_whole && step == 1) break;
  }
  return found;
}

std::vector<Tick> Scale::round_out(int steps) {
  if (low == high) return ticks(steps);
  const long double step = round_step(*this, steps);
  const long double first = std::floor(low / step + kSlack);
  const long double last = std::ceil(high / step - kSlack);
  low = first * step;
  high = last * step;
  return ticks_at_multiples(*this, step, first, last);
}

std::string Scale::label(long double value) const {
  if (low == high) return fmt::format("{}", static_cast<double>(value));
  return label_to_step(value, std::min(high - low, std::abs(value)) / 100);
}

}  // namespace gridjit::console
