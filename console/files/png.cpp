// Colour maps with a pixel for each point.
#include <algorithm>
#include <cmath>
#include <csetjmp>

#include <fmt/format.h>
#include <png.h>

#include "failure.hpp"
#include "files/format.hpp"
#include "job.hpp"
#include "pictures/plane.hpp"

namespace gridjit::console {
namespace {

/// libpng's own limit, which most readers share.
constexpr std::int64_t kMostPngPixels = 1'000'000;

class PngEncoder {
 public:
  PngEncoder(std::size_t width, std::size_t height, std::string description) {
    png_ = png_create_write_struct(PNG_LIBPNG_VER_STRING, this, fail, nullptr);
    info_ = png_create_info_struct(png_);
    std::string key = "Description";
    png_text text{};
    text.compression = PNG_ITXT_COMPRESSION_NONE;
    text.key = key.data();
    text.text = description.data();
    call([&] {
      png_set_write_fn(png_, this, keep, [](png_structp) {});
      png_set_IHDR(png_, info_, static_cast<png_uint_32>(width), static_cast<png_uint_32>(height),
                   8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                   PNG_FILTER_TYPE_DEFAULT);
      png_set_sRGB(png_, info_, PNG_sRGB_INTENT_PERCEPTUAL);
      png_set_text(png_, info_, &text, 1);
      png_write_info(png_, info_);
    });
  }
  ~PngEncoder() { png_destroy_write_struct(&png_, &info_); }
  PngEncoder(const PngEncoder&) = delete;
  PngEncoder& operator=(const PngEncoder&) = delete;

  /// Like `finish`, it returns the bytes that are ready.
  std::string add_row(const std::vector<Rgb>& row) {
    static_assert(sizeof(Rgb) == 3);
    call([&] { png_write_row(png_, reinterpret_cast<png_const_bytep>(row.data())); });
    return std::exchange(bytes_, {});
  }

  std::string finish() {
    call([&] { png_write_end(png_, nullptr); });
    return std::exchange(bytes_, {});
  }

 private:
  static void keep(png_structp png, png_bytep data, std::size_t size) {
    static_cast<PngEncoder*>(png_get_io_ptr(png))->bytes_.append(data, data + size);
  }

  static void fail(png_structp png, png_const_charp message) {
    static_cast<PngEncoder*>(png_get_error_ptr(png))->failure_ = message;
    png_longjmp(png, 1);
  }

  /// libpng reports a failure by a long jump, so `work` must own nothing.
  template <class Work>
  void call(const Work& work) {
    if (info_ == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png_)) != 0) throw std::runtime_error("libpng failed: " + failure_);
    work();
  }

  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::string bytes_;
  std::string failure_;
};

/// The picture has no labels, so this goes into the file as text.
std::string describe_png(const Plane& plane) {
  const Layer& layer = plane.layers.front();
  const Scale scale = layer.colour_scale();
  std::string text =
      fmt::format("across: {}; up: {}", plane.rulers[0].describe(), plane.rulers[1].describe());
  if (!plane.slice.empty()) text += "; at " + plane.slice;
  if (layer.has_finite_values()) {
    text += fmt::format("; {}: {} from {} to {}", plane.layers.size() > 1 ? "lightness" : "colour",
                        layer.title.empty() ? "value" : layer.title, static_cast<double>(scale.low),
                        static_cast<double>(scale.high));
  }
  return plane.layers.size() > 1 ? text + "; hue: phase, red at 0" : text;
}

Rgb png_pixel(const Plane& plane, Ruler::Run across, Ruler::Run up) {
  const Layer& layer = plane.layers.front();
  const double value = layer.blend(across, up);
  if (plane.layers.size() == 1 || !std::isfinite(value)) return layer.colour(value, true);
  const Layer& phase = plane.layers.back();
  return colour_of_complex(value == 0 ? 0 : layer.range.share(value),
                           phase.range.share(phase.blend(across, up)));
}

double check_png(const std::vector<Outline>& results, const std::string& path) {
  const Shape shape = results.front().grid_shape();
  const auto rank = std::ranges::count_if(shape, [](std::int64_t extent) { return extent > 1; });
  if (bytes_in(results) == 0) refuse("{} cannot show a result without points", in_quotes(path));
  if (rank != 2) {
    refuse("{} shows 2 dimensions of several points, but the result has {}; {}", in_quotes(path),
           rank,
           rank > 2 ? "choose a slice with a region such as :,:,0:1, or save it as .vti"
                    : "save it as .csv");
  }
  if (std::ranges::max(shape) > kMostPngPixels)
    refuse("{} can have at most {} pixels each way", in_quotes(path), kMostPngPixels);
  return 0;
}

void write_png(Evaluation& evaluation, const std::vector<std::size_t>& results, OutputFile& file) {
  const Box all = Box::whole(evaluation.outlines()[results.front()].shape());
  Plane plane = plane_of(evaluation.field(results.front(), all), 1);
  // Black means zero, and a modulus that varies by rounding alone must not look like noise.
  if (plane.layers.size() > 1) plane.layers.front().range.low = 0;
  const std::vector<Ruler::Run> across = plane.rulers[0].runs(plane.rulers[0].natural_pixels());
  const std::vector<Ruler::Run> up = plane.rulers[1].runs(plane.rulers[1].natural_pixels());
  PngEncoder encoder(across.size(), up.size(), describe_png(plane));
  std::vector<Rgb> row(across.size());
  for (std::size_t j = up.size(); j-- > 0;) {
    stop_if_interrupted();
    evaluation.show_progress(1 - static_cast<double>(j) / static_cast<double>(up.size()));
    for (std::size_t i = 0; i < across.size(); ++i) row[i] = png_pixel(plane, across[i], up[j]);
    file.write(encoder.add_row(row));
  }
  file.write(encoder.finish());
}

}  // namespace

const FileFormat kPngFormat{".png", false, check_png, write_png};

}  // namespace gridjit::console
