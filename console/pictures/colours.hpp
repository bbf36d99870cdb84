// Colour maps, made from paths through Oklab, in which equal distances look equal.
#pragma once

#include <cstdint>

namespace gridjit::console {

struct Rgb {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;

  friend bool operator==(const Rgb&, const Rgb&) = default;
};

// No map comes near these.
inline constexpr Rgb kNanColour{255, 0, 255};
inline constexpr Rgb kInfinityColour{255, 255, 255};
inline constexpr Rgb kMinusInfinityColour{0, 0, 0};

enum class Palette : std::uint8_t {
  Sequential,  ///< Dark violet through teal to yellow.
  Diverging,   ///< Blue through light grey to red.
  Cyclic,      ///< All hues at one lightness, with red in the middle.
};

/// `share` runs from 0 to 1. Without true colour, it gives one of xterm's 256.
Rgb colour_at(Palette palette, double share, bool has_true_colour);

/// The hue of the cyclic palette, from nearly black at a share of 0 to bright at 1.
Rgb colour_of_complex(double share_of_modulus, double share_of_phase);

/// The number among xterm's 256 of the nearest in its cube of colours.
int nearest_xterm_colour(Rgb colour);

}  // namespace gridjit::console
