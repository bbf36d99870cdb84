// Lines, shapes, images and text, drawn by cairo.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <cairo.h>

#include "pictures/colours.hpp"

namespace gridjit::console {

/// Lengths are in points of 1/72 inch. A PNG has this many pixels for each.
inline constexpr double kPixelsInPoint = 4;

inline constexpr Rgb kBlack{0, 0, 0};
inline constexpr Rgb kWhite{255, 255, 255};

/// y runs downwards.
struct Spot {
  double x = 0;
  double y = 0;
};

struct Rect {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
  [[nodiscard]] Rect grown(double margin) const {
    return {left - margin, top - margin, width + 2 * margin, height + 2 * margin};
  }
};

struct Pen {
  Rgb colour = kBlack;
  double width = 0.75;
  std::vector<double> dashes{};
};

/// One line of printable UTF-8.
struct Lettering {
  std::string text;
  double size = 10;
  std::string exponent{};
};

struct Bitmap {
  std::size_t columns = 0;
  std::vector<Rgb> pixels{};  ///< Row by row from the top.
};

enum class FigureFormat : std::uint8_t { Png, Svg, Pdf };

class Sheet {
 public:
  using Drawing = std::function<void(Sheet&)>;

  /// One that keeps nothing, and serves to measure. It fails if the machine has no font.
  explicit Sheet(const std::string& font);

  /// Refuses text that the font would show as empty boxes.
  void require_glyphs(const std::string& text) const;
  [[nodiscard]] double width_of(const Lettering& lettering) const;
  /// What the drawing would cover.
  [[nodiscard]] Rect extents_of(const Drawing& drawing) const;
  /// The bytes of a file with this part of the drawing, on white.
  [[nodiscard]] std::string render(FigureFormat format, Rect page, const Drawing& drawing) const;

  /// `at` is halfway up a capital, and `share` of the way along the text.
  void write(const Lettering& lettering, Spot at, double share, bool runs_up = false);
  void stroke(std::span<const Spot> line, const Pen& pen);
  void polygon(std::span<const Spot> corners, Rgb fill, const Pen& edge);
  void disc(Spot centre, double radius, Rgb fill, const Pen& edge);
  /// The line lies outside `rect`, and so covers no pixel of an image there.
  void outline(Rect rect, const Pen& pen);
  void fill(Rect rect, Rgb colour);
  /// Stretches it over `rect` without smoothing.
  void paint(const Bitmap& bitmap, Rect rect);

  void draw_at(Spot origin, const Drawing& drawing);
  void draw_within(Rect rect, const Drawing& drawing);
  /// The same as an image, whose size in a file does not grow with the number of shapes.
  void draw_as_pixels(Rect rect, const Drawing& drawing);

 private:
  /// It takes over the surface.
  Sheet(cairo_surface_t* surface, std::string font);

  [[nodiscard]] cairo_t* context() const { return context_.get(); }
  [[nodiscard]] cairo_surface_t* surface() const { return cairo_get_target(context()); }
  void stroke_path(const Pen& pen);
  void paint_surface(cairo_surface_t* image, Rect rect);

  std::string font_;
  std::unique_ptr<cairo_t, void (*)(cairo_t*)> context_;
};

}  // namespace gridjit::console
