#include "figures/sheet.hpp"

#include <cmath>
#include <numbers>

#include <cairo-pdf.h>
#include <cairo-svg.h>

#include "failure.hpp"
#include "frontend/unicode.hpp"

namespace gridjit::console {
namespace {

constexpr double kExponentSize = 0.72;

void require_drawn(cairo_status_t status) {
  if (status == CAIRO_STATUS_NO_MEMORY) throw std::bad_alloc();
  if (status != CAIRO_STATUS_SUCCESS)
    throw std::runtime_error(fmt::format("cannot draw: {}", cairo_status_to_string(status)));
}

cairo_status_t append_bytes(void* bytes, const unsigned char* data, unsigned size) try {
  static_cast<std::string*>(bytes)->append(data, data + size);
  return CAIRO_STATUS_SUCCESS;
} catch (const std::bad_alloc&) {
  return CAIRO_STATUS_NO_MEMORY;
}

cairo_surface_t* new_image(cairo_format_t format, Rect rect) {
  return cairo_image_surface_create(format, static_cast<int>(rect.width * kPixelsInPoint),
                                    static_cast<int>(rect.height * kPixelsInPoint));
}

void set_colour(cairo_t* context, Rgb colour) {
  cairo_set_source_rgb(context, colour.red / 255.0, colour.green / 255.0, colour.blue / 255.0);
}

double advance_of(cairo_t* context, const std::string& text, double size) {
  cairo_text_extents_t extents{};
  cairo_set_font_size(context, size);
  cairo_text_extents(context, text.c_str(), &extents);
  return extents.x_advance;
}

}  // namespace

Sheet::Sheet(cairo_surface_t* surface, std::string font)
    : font_(std::move(font)), context_(cairo_create(surface), cairo_destroy) {
  cairo_surface_destroy(surface);
  cairo_select_font_face(context(), font_.c_str(), CAIRO_FONT_SLANT_NORMAL,
                         CAIRO_FONT_WEIGHT_NORMAL);
  // Without hinting, text has one width in every format.
  cairo_font_options_t* options = cairo_font_options_create();
  cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_NONE);
  cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_set_font_options(context(), options);
  cairo_font_options_destroy(options);
  cairo_set_line_cap(context(), CAIRO_LINE_CAP_ROUND);
  cairo_set_line_join(context(), CAIRO_LINE_JOIN_ROUND);
}

Sheet::Sheet(const std::string& font)
    : Sheet(cairo_recording_surface_create(CAIRO_CONTENT_COLOR_ALPHA, nullptr), font) {
  // For want of any, cairo takes strokes of its own for ASCII alone.
  if (cairo_scaled_font_get_type(cairo_get_scaled_font(context())) != CAIRO_FONT_TYPE_FT) {
    throw std::runtime_error(
        "a figure needs a font, and fontconfig finds none; install one, such as Debian's "
        "fonts-dejavu-core");
  }
}

void Sheet::require_glyphs(const std::string& text) const {
  for (std::size_t at = 0; at < text.size();) {
    const auto [code, bytes] = frontend::decode(text, at);
    cairo_glyph_t* glyphs = nullptr;
    int count = 0;
    const cairo_status_t status = cairo_scaled_font_text_to_glyphs(
        cairo_get_scaled_font(context()), 0, 0, &text[at], static_cast<int>(bytes), &glyphs, &count,
        nullptr, nullptr, nullptr);
    const bool is_found = status == CAIRO_STATUS_SUCCESS && count > 0 && glyphs->index != 0;
    cairo_glyph_free(glyphs);
    if (!is_found) {
      refuse("the font has no character U+{:04X} for {}; name one that has, with --font",
             static_cast<std::uint32_t>(code), in_quotes(text));
    }
    at += bytes;
  }
}

double Sheet::width_of(const Lettering& lettering) const {
  return advance_of(context(), lettering.text, lettering.size) +
         advance_of(context(), lettering.exponent, kExponentSize * lettering.size);
}

Rect Sheet::extents_of(const Drawing& drawing) const {
  Sheet trial(font_);
  drawing(trial);
  require_drawn(cairo_status(trial.context()));
  Rect ink;
  cairo_recording_surface_ink_extents(trial.surface(), &ink.left, &ink.top, &ink.width,
                                      &ink.height);
  return ink;
}

std::string Sheet::render(FigureFormat format, Rect page, const Drawing& drawing) const {
  std::string bytes;
  const bool is_png = format == FigureFormat::Png;
  const auto new_vectors = format == FigureFormat::Svg ? cairo_svg_surface_create_for_stream
                                                       : cairo_pdf_surface_create_for_stream;
  Sheet sheet(is_png ? new_image(CAIRO_FORMAT_RGB24, page)
                     : new_vectors(append_bytes, &bytes, page.width, page.height),
              font_);
  if (format == FigureFormat::Svg)
    cairo_svg_surface_set_document_unit(sheet.surface(), CAIRO_SVG_UNIT_PT);
  if (is_png) cairo_scale(sheet.context(), kPixelsInPoint, kPixelsInPoint);
  cairo_translate(sheet.context(), -page.left, -page.top);
  sheet.fill(page, kWhite);
  drawing(sheet);
  require_drawn(cairo_status(sheet.context()));
  if (is_png)
    require_drawn(cairo_surface_write_to_png_stream(sheet.surface(), append_bytes, &bytes));
  cairo_surface_finish(sheet.surface());
  require_drawn(cairo_surface_status(sheet.surface()));
  return bytes;
}

void Sheet::write(const Lettering& lettering, Spot at, double share, bool runs_up) {
  constexpr double kHalfCapital = 0.365;
  const double width = width_of(lettering);
  cairo_save(context());
  cairo_translate(context(), at.x, at.y);
  if (runs_up) cairo_rotate(context(), -std::numbers::pi / 2);
  set_colour(context(), kBlack);
  cairo_move_to(context(), -share * width, kHalfCapital * lettering.size);
  cairo_set_font_size(context(), lettering.size);
  cairo_show_text(context(), lettering.text.c_str());
  cairo_rel_move_to(context(), 0, -0.4 * lettering.size);
  cairo_set_font_size(context(), kExponentSize * lettering.size);
  cairo_show_text(context(), lettering.exponent.c_str());
  cairo_new_path(context());
  cairo_restore(context());
}

void Sheet::stroke_path(const Pen& pen) {
  set_colour(context(), pen.colour);
  cairo_set_line_width(context(), pen.width);
  cairo_set_dash(context(), pen.dashes.data(), static_cast<int>(pen.dashes.size()), 0);
  cairo_stroke(context());
}

void Sheet::stroke(std::span<const Spot> line, const Pen& pen) {
  for (const Spot spot : line) cairo_line_to(context(), spot.x, spot.y);
  stroke_path(pen);
}

void Sheet::polygon(std::span<const Spot> corners, Rgb fill, const Pen& edge) {
  for (const Spot spot : corners) cairo_line_to(context(), spot.x, spot.y);
  cairo_close_path(context());
  set_colour(context(), fill);
  cairo_fill_preserve(context());
  stroke_path(edge);
}

void Sheet::disc(Spot centre, double radius, Rgb fill, const Pen& edge) {
  cairo_arc(context(), centre.x, centre.y, radius, 0, 2 * std::numbers::pi);
  set_colour(context(), fill);
  cairo_fill_preserve(context());
  stroke_path(edge);
}

void Sheet::outline(Rect rect, const Pen& pen) {
  rect = rect.grown(pen.width / 2);
  cairo_rectangle(context(), rect.left, rect.top, rect.width, rect.height);
  stroke_path(pen);
}

void Sheet::fill(Rect rect, Rgb colour) {
  cairo_rectangle(context(), rect.left, rect.top, rect.width, rect.height);
  set_colour(context(), colour);
  cairo_fill(context());
}

void Sheet::paint_surface(cairo_surface_t* image, Rect rect) {
  const int columns = cairo_image_surface_get_width(image);
  const int rows = cairo_image_surface_get_height(image);
  cairo_save(context());
  cairo_translate(context(), rect.left, rect.top);
  cairo_scale(context(), rect.width / columns, rect.height / rows);
  cairo_set_source_surface(context(), image, 0, 0);
  cairo_pattern_set_filter(cairo_get_source(context()), CAIRO_FILTER_NEAREST);
  cairo_paint(context());
  cairo_restore(context());
}

void Sheet::paint(const Bitmap& bitmap, Rect rect) {
  const Sheet image(
      cairo_image_surface_create(CAIRO_FORMAT_RGB24, static_cast<int>(bitmap.columns),
                                 static_cast<int>(bitmap.pixels.size() / bitmap.columns)),
      font_);
  require_drawn(cairo_status(image.context()));
  // Rows of 32-bit pixels have no padding.
  auto* word = reinterpret_cast<std::uint32_t*>(cairo_image_surface_get_data(image.surface()));
  for (const auto [red, green, blue] : bitmap.pixels)
    *word++ = std::uint32_t{red} << 16U | std::uint32_t{green} << 8U | blue;
  cairo_surface_mark_dirty(image.surface());
  paint_surface(image.surface(), rect);
}

void Sheet::draw_at(Spot origin, const Drawing& drawing) {
  cairo_save(context());
  cairo_translate(context(), origin.x, origin.y);
  drawing(*this);
  cairo_restore(context());
}

void Sheet::draw_within(Rect rect, const Drawing& drawing) {
  cairo_save(context());
  cairo_rectangle(context(), rect.left, rect.top, rect.width, rect.height);
  cairo_clip(context());
  drawing(*this);
  cairo_restore(context());
}

void Sheet::draw_as_pixels(Rect rect, const Drawing& drawing) {
  Sheet image(new_image(CAIRO_FORMAT_ARGB32, rect), font_);
  cairo_scale(image.context(), kPixelsInPoint, kPixelsInPoint);
  image.draw_at({-rect.left, -rect.top}, drawing);
  require_drawn(cairo_status(image.context()));
  paint_surface(image.surface(), rect);
}

}  // namespace gridjit::console
