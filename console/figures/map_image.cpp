#include "figures/map_image.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "figures/graduation.hpp"
#include "job.hpp"

namespace gridjit::console {
namespace {

Rgb colour_on_bar(const ColourMap& map, double value) {
  if (const std::optional<Flaw> flaw = flaw_of(value, map.bar.scale)) return colour_of_flaw(*flaw);
  return colour_at(map.layer.palette, map.bar.scale.share(value), true);
}

double standing_out(const ColourMap& map, Ruler::Run across, Ruler::Run up) {
  const Layer& layer = map.layer;
  const double mean = layer.blend(across, up);
  if (!std::isfinite(mean) || map.bar.is_phase) return mean;
  double least = mean;
  double greatest = mean;
  for (std::size_t row = up.begin; row < up.end; ++row) {
    const auto [low, high] = std::ranges::minmax(
        std::span(&layer.values[row * layer.columns + across.begin], across.end - across.begin));
    least = std::min(least, low);
    greatest = std::max(greatest, high);
  }
  if (least == greatest) return mean;
  const auto with_neighbours = [](Ruler::Run run, const Ruler& ruler) {
    return Ruler::Run{std::max<std::size_t>(run.begin, 1) - 1, std::min(run.end + 1, ruler.size())};
  };
  const double around =
      layer.blend(with_neighbours(across, map.across), with_neighbours(up, map.up));
  const double usual = std::isfinite(around) ? around : mean;
  return greatest - usual >= usual - least ? greatest : least;
}

/// Few points get fine pixels, so that their cells have sharp edges in any viewer. Many get coarser
/// ones, which keeps noise small in a file and a lone peak large enough to see.
std::vector<Ruler::Run> pixel_runs(const Ruler& ruler, double length) {
  const auto fine = static_cast<std::size_t>(length * kPixelsInPoint);
  return ruler.runs(ruler.size() > fine / 2 ? fine / 2 : fine);
}

/// Where a ruler's ends lie on the page, on whole pixels and at least one apart.
std::pair<double, double> on_pixels(double first, double last) {
  const double begin = std::round(2 * first) / 2;
  return {begin, std::max(std::round(2 * last) / 2 - begin, 0.5)};
}

}  // namespace

Rgb colour_of_flaw(Flaw flaw) {
  // The palette of a logarithmic scale has no grey.
  constexpr std::array kColours{kNanColour, kInfinityColour, kMinusInfinityColour,
                                Rgb{200, 200, 200}};
  return kColours[static_cast<std::size_t>(flaw)];
}

void draw_map_image(Sheet& sheet, const Panel& panel, const ColourMap& map) {
  const auto [left, width] =
      on_pixels(panel.x_of(map.across.scale().low), panel.x_of(map.across.scale().high));
  const auto [top, height] =
      on_pixels(panel.y_of(map.up.scale().high), panel.y_of(map.up.scale().low));
  const std::vector<Ruler::Run> across = pixel_runs(map.across, width);
  const std::vector<Ruler::Run> up = pixel_runs(map.up, height);
  Bitmap bitmap{across.size()};
  for (std::size_t row = up.size(); row-- > 0;) {
    stop_if_interrupted();
    for (const Ruler::Run run : across)
      bitmap.pixels.push_back(colour_on_bar(map, standing_out(map, run, up[row])));
  }
  sheet.paint(bitmap, {left, top, width, height});
}

void draw_map_bar(Sheet& sheet, Rect frame, const ColourMap& map) {
  constexpr double kLeastHeight = 110;
  constexpr double kWidth = 10;
  const double height = std::max(frame.height, kLeastHeight);
  const Rect bar{frame.right() + 14, std::round((frame.height - height) / 2), kWidth, height};
  const auto rows = static_cast<std::size_t>(height * kPixelsInPoint);
  Bitmap bitmap{static_cast<std::size_t>(kWidth * kPixelsInPoint)};
  for (std::size_t row = rows; row-- > 0;) {
    const double share = (static_cast<double>(row) + 0.5) / static_cast<double>(rows);
    bitmap.pixels.insert(bitmap.pixels.end(), bitmap.columns,
                         colour_at(map.layer.palette, share, true));
  }
  sheet.paint(bitmap, bar);
  const Scale& scale = map.bar.scale;
  for (const bool is_top : {false, true}) {
    const auto is_beyond = [&](double value) {
      return !flaw_of(value, scale) && (is_top ? value > scale.high : value < scale.low);
    };
    if (map.bar.is_phase || std::ranges::none_of(map.layer.values, is_beyond)) continue;
    const double y = is_top ? bar.top : bar.bottom();
    const Spot tip{bar.left + kWidth / 2, is_top ? y - kWidth : y + kWidth};
    sheet.polygon(std::array<Spot, 3>{{{bar.left, y}, tip, {bar.right(), y}}},
                  colour_at(map.layer.palette, is_top ? 1 : 0, true), {});
  }
  sheet.outline(bar, {});
  draw_dial_beside(sheet, map.bar, bar, true);
}

}  // namespace gridjit::console
