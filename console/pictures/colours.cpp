#include "pictures/colours.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <string_view>
#include <vector>

namespace gridjit::console {
namespace {

using Triple = std::array<double, 3>;
using Matrix3 = std::array<Triple, 3>;

/// Oklab's definition (Björn Ottosson, 2020): from linear sRGB to cone responses, and from their
/// cube roots to lightness and two axes of colour.
constexpr Matrix3 kToCones{{{0.4122214708, 0.5363325363, 0.0514459929},
                            {0.2119034982, 0.6806995451, 0.1073969566},
                            {0.0883024619, 0.2817188376, 0.6299787005}}};
constexpr Matrix3 kToOklab{{{0.2104542553, 0.7936177850, -0.0040720468},
                            {1.9779984951, -2.4285922050, 0.4505937099},
                            {0.0259040371, 0.7827717662, -0.8086757660}}};

constexpr Matrix3 inverse_of(const Matrix3& m) {
  Matrix3 inverse{};
  for (std::size_t i = 0; i < 3; ++i) {
    for (std::size_t j = 0; j < 3; ++j) {
      inverse[j][i] = m[(i + 1) % 3][(j + 1) % 3] * m[(i + 2) % 3][(j + 2) % 3] -
                      m[(i + 1) % 3][(j + 2) % 3] * m[(i + 2) % 3][(j + 1) % 3];
    }
  }
  const double determinant =
      m[0][0] * inverse[0][0] + m[0][1] * inverse[1][0] + m[0][2] * inverse[2][0];
  for (Triple& row : inverse) {
    for (double& entry : row) entry /= determinant;
  }
  return inverse;
}

Triple product_of(const Matrix3& m, const Triple& v) {
  Triple product{};
  for (std::size_t i = 0; i < 3; ++i) product[i] = m[i][0] * v[0] + m[i][1] * v[1] + m[i][2] * v[2];
  return product;
}

Rgb rgb_of(const Triple& oklab) {
  constexpr Matrix3 kFromOklab = inverse_of(kToOklab);
  constexpr Matrix3 kFromCones = inverse_of(kToCones);
  const auto level = [](double light) {
    light = std::clamp(light, 0.0, 1.0);
    return static_cast<std::uint8_t>(std::lround(
        255 * (light <= 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055)));
  };
  Triple cones = product_of(kFromOklab, oklab);
  for (double& cone : cones) cone *= cone * cone;
  const Triple light = product_of(kFromCones, cones);
  return {level(light[0]), level(light[1]), level(light[2])};
}

Triple oklch(double lightness, double chroma, double degrees) {
  const double hue = degrees * std::numbers::pi / 180;
  return {lightness, chroma * std::cos(hue), chroma * std::sin(hue)};
}

double colour_distance(const Triple& a, const Triple& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

constexpr double kRedHue = 25;

/// The chromas keep each path inside sRGB, which is narrowest at teal.
Triple point_on_path(Palette palette, double t) {
  if (palette == Palette::Cyclic) return oklch(0.74, 0.125, kRedHue + 360 * (t - 0.5));
  if (palette == Palette::Diverging) {
    const double away = std::abs(2 * t - 1);
    return oklch(0.92 - 0.48 * away, 0.17 * away, t < 0.5 ? 262 : kRedHue);
  }
  // The hue slows where the chroma grows, so that equal steps are nearly equal in lightness too.
  const double past_teal = t - 0.42;
  return oklch(0.27 + 0.65 * t, 0.09 + (past_teal < 0 ? 0.19 : 0.27) * past_teal * past_teal,
               305 - 200 * (t + 0.5 * t * t * (1 - t)));
}

/// Colours at equal distances along the path. Their number is odd, so that one is in the middle.
std::vector<Rgb> equal_steps(Palette palette) {
  constexpr int kSamples = 8192;
  constexpr int kSteps = 512;
  const auto sample = [&](double i) { return point_on_path(palette, i / kSamples); };
  std::vector<double> lengths{0};
  for (int i = 0; i < kSamples; ++i)
    lengths.push_back(lengths.back() + colour_distance(sample(i), sample(i + 1)));
  std::vector<Rgb> colours;
  for (int step = 0; step <= kSteps; ++step) {
    const auto found = std::ranges::lower_bound(lengths, lengths.back() * step / kSteps);
    colours.push_back(rgb_of(sample(static_cast<double>(found - lengths.begin()))));
  }
  return colours;
}

/// Levels of red, green and blue in xterm's cube of colours.
constexpr std::array<std::uint8_t, 6> kXtermLevels{0, 95, 135, 175, 215, 255};

/// The cube's nearest colours would draw false rings, so each map has a walk of its own through it,
/// given as digits of levels.
std::vector<Rgb> xterm_walk(std::string_view digits) {
  const auto level = [&](std::size_t at) {
    return kXtermLevels[static_cast<std::size_t>(digits[at] - '0')];
  };
  std::vector<Rgb> colours;
  for (std::size_t at = 0; at < digits.size(); at += 4)
    colours.push_back({level(at), level(at + 1), level(at + 2)});
  return colours;
}

const std::vector<Rgb>& colour_table(Palette palette, bool has_true_colour) {
  static const std::array kMaps{equal_steps(Palette::Sequential), equal_steps(Palette::Diverging),
                                equal_steps(Palette::Cyclic)};
  static const std::array kWalks{xterm_walk("001 002 003 004 013 023 033 143 242 341 441 551"),
                                 xterm_walk("002 003 014 124 235 345 444 543 532 421 410 300 200"),
                                 xterm_walk("144 134 235 335 435 524 522 521 431 331 242 143 144")};
  return (has_true_colour ? kMaps : kWalks)[static_cast<std::size_t>(palette)];
}

}  // namespace

Rgb colour_at(Palette palette, double share, bool has_true_colour) {
  const std::vector<Rgb>& table = colour_table(palette, has_true_colour);
  return table[static_cast<std::size_t>(
      std::lround(std::clamp(share, 0.0, 1.0) * static_cast<double>(table.size() - 1)))];
}

Rgb colour_of_complex(double share_of_modulus, double share_of_phase) {
  const Triple bright = point_on_path(Palette::Cyclic, share_of_phase);
  const double share = std::clamp(share_of_modulus, 0.0, 1.0);
  return rgb_of({std::lerp(0.15, bright[0], share), bright[1] * share, bright[2] * share});
}

int nearest_xterm_colour(Rgb colour) {
  constexpr int kFirstOfCube = 16;
  const auto digit = [](int level) {
    const auto distance = [&](int other) { return std::abs(other - level); };
    return static_cast<int>(std::ranges::min_element(kXtermLevels, {}, distance) -
                            kXtermLevels.begin());
  };
  return kFirstOfCube + 36 * digit(colour.red) + 6 * digit(colour.green) + digit(colour.blue);
}

}  // namespace gridjit::console
