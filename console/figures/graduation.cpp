#include "figures/graduation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

namespace gridjit::console {
namespace {

constexpr double kNumberSize = 9;
constexpr double kTickStart = 0.5;  ///< Its round end stays out of the frame.
constexpr double kTickLength = 3.5;
constexpr double kNumberGap = kTickLength + 2.5;

/// A minor one has no number.
struct Graduation {
  double share = 0;
  Lettering number{"", kNumberSize};
};

std::string with_minus_sign(std::string number) {
  return number.starts_with('-') ? number.replace(0, 1, "−") : number;
}

Lettering times_power(const std::string& factor, int exponent) {
  return {factor.empty() ? "10" : factor + "×10", kNumberSize,
          with_minus_sign(std::to_string(exponent))};
}

/// All have as many decimals, and if they are very large or small, one power of ten.
std::vector<Graduation> even_graduations(const Scale& scale, int steps) {
  const std::vector<Tick> ticks = scale.ticks(steps);
  const auto decade_of = [](long double value) {
    return static_cast<int>(std::floor(std::log10(value) + 1e-6L));
  };
  const long double largest = std::max(std::abs(ticks.front().value), std::abs(ticks.back().value));
  const int decade = largest == 0 ? 0 : decade_of(largest);
  const int exponent = decade >= 5 || decade <= -4 ? decade : 0;
  const int step = ticks.size() > 1 ? decade_of(ticks[1].value - ticks[0].value) : 0;
  std::vector<Graduation> all;
  for (const Tick& tick : ticks) {
    // Adding zero takes the sign off -0.
    const long double factor = tick.value / std::pow(10.0L, exponent) + 0.0L;
    const std::string digits =
        with_minus_sign(fmt::format("{:.{}f}", factor, std::max(exponent - step, 0)));
    all.push_back({tick.share, exponent == 0     ? Lettering{digits, kNumberSize}
                               : tick.value == 0 ? Lettering{"0", kNumberSize}
                                                 : times_power(digits, exponent)});
  }
  return all;
}

/// Numbers at every so many decades, or on a short scale at 1, 2 and 5 times each.
std::vector<Graduation> logarithmic_graduations(const Scale& scale, int steps) {
  const auto decades = static_cast<double>(std::log10(scale.high / scale.low));
  const bool is_short = decades < 2 && 3 * decades <= steps + 1;
  const bool is_plain = is_short && scale.low >= 1e-3L && scale.high <= 1e5L;
  const Scale of_exponents{0, std::max(std::floor(decades), 1.0), false, true};
  const std::vector<Tick> strides = of_exponents.ticks(steps);
  const auto stride = static_cast<int>(strides[1].value);
  std::vector<Graduation> all;
  for (auto decade = static_cast<int>(std::floor(std::log10(scale.low)));
       decade <= std::log10(scale.high) + 1e-9L; ++decade) {
    for (int digit = 1; digit <= (stride == 1 ? 9 : 1); ++digit) {
      const long double value = digit * std::pow(10.0L, decade);
      Graduation next{scale.share(value)};
      const bool has_number = digit == 1 ? decade % stride == 0 : is_short && 10 % digit == 0;
      if (next.share < -1e-9 || next.share > 1 + 1e-9 || (!has_number && stride > 5)) continue;
      if (has_number) {
        next.number = is_plain ? Lettering{fmt::format("{:g}", value), kNumberSize}
                               : times_power(digit == 1 ? "" : std::to_string(digit), decade);
      }
      all.push_back(next);
    }
  }
  return all;
}

bool has_number(const Graduation& graduation) { return !graduation.number.text.empty(); }

std::vector<Graduation> graduations_of(const Dial& dial, int steps) {
  const Scale& scale = dial.scale;
  if (dial.is_phase) {
    std::vector<Graduation> all;
    for (double turn = -1; const char* number : {"−π", "−π/2", "0", "π/2", "π"}) {
      all.push_back({scale.share(turn * std::numbers::pi), {number, kNumberSize}});
      turn += 0.5;
    }
    return all;
  }
  if (scale.is_logarithmic && scale.high > 4 * scale.low) {
    std::vector<Graduation> all = logarithmic_graduations(scale, steps);
    if (std::ranges::count_if(all, has_number) > 1) return all;
  }
  return even_graduations(scale, steps);
}

/// As many as leave room between their numbers. `size_of` gives what one needs along the dial.
template <class Size>
std::vector<Graduation> fitting_graduations(const Dial& dial, double length, const Size& size_of) {
  constexpr double kLeastStep = 22;
  for (int steps = std::clamp(static_cast<int>(length / kLeastStep), 1, 9);; --steps) {
    std::vector<Graduation> all = graduations_of(dial, steps);
    double taken = -HUGE_VAL;
    bool fits = true;
    for (Graduation& graduation : all) {
      if (!has_number(graduation)) continue;
      const double half = size_of(graduation.number) / 2;
      if (graduation.share * length - half >= taken) {
        taken = graduation.share * length + half;
      } else {
        graduation.number = {};
        fits = false;
      }
    }
    if (fits || steps == 1) return all;
  }
}

double tick_length(const Graduation& graduation) {
  return has_number(graduation) ? kTickLength : 2;
}

}  // namespace

void draw_dial_below(Sheet& sheet, const Dial& dial, Rect frame) {
  const auto width_of = [&](const Lettering& number) { return sheet.width_of(number) + 8; };
  const double y = frame.bottom();
  for (const Graduation& graduation : fitting_graduations(dial, frame.width, width_of)) {
    const double x = frame.left + graduation.share * frame.width;
    sheet.stroke(std::array<Spot, 2>{{{x, y + kTickStart}, {x, y + tick_length(graduation)}}}, {});
    sheet.write(graduation.number, {x, y + kNumberGap + 6}, 0.5);
  }
  sheet.write({dial.label}, {frame.left + frame.width / 2, y + kNumberGap + 21}, 0.5);
}

void draw_dial_beside(Sheet& sheet, const Dial& dial, Rect frame, bool is_on_right) {
  const auto height_of = [](const Lettering& number) { return number.size; };
  const double outwards = is_on_right ? 1 : -1;
  const double x = is_on_right ? frame.right() : frame.left;
  double widest = 0;
  for (const Graduation& graduation : fitting_graduations(dial, frame.height, height_of)) {
    const double y = frame.bottom() - graduation.share * frame.height;
    sheet.stroke(std::array<Spot, 2>{{{x + outwards * kTickStart, y},
                                      {x + outwards * tick_length(graduation), y}}},
                 {});
    sheet.write(graduation.number, {x + outwards * kNumberGap, y}, is_on_right ? 0 : 1);
    widest = std::max(widest, sheet.width_of(graduation.number));
  }
  sheet.write({dial.label},
              {x + outwards * (kNumberGap + widest + 10), frame.top + frame.height / 2}, 0.5, true);
}

}  // namespace gridjit::console
