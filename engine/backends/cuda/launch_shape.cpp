#include "engine/backends/cuda/launch_shape.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include <fmt/format.h>

#include <gridjit/error.hpp>

#include "engine/ir/functions.hpp"
#include "runtime/environment.hpp"

namespace gridjit::cuda {
namespace {

struct Figure {
  std::string_view prefix;
  std::uint32_t LaunchShape::* member;
  std::uint32_t least;
  std::uint32_t most;
};

constexpr auto kFigures = std::to_array<Figure>({
    {"threads=", &LaunchShape::threads, 32, 1024},
    {"steps=", &LaunchShape::steps, 1, 256},
    {"blocks=", &LaunchShape::blocks, 1, 256},
    {"bytes=", &LaunchShape::bytes, 4, 16},
    {"terms=", &LaunchShape::terms, 1, 256},
});

LaunchShape read_launch_shape() {
  LaunchShape shape;
  const std::string text = runtime::environment("GRIDJIT_LAUNCH_SHAPE");
  for (const std::string_view word : ir::words(text)) {
    const auto* figure = std::ranges::find_if(
        kFigures, [&](const Figure& each) { return word.starts_with(each.prefix); });
    std::uint32_t value = 0;
    if (figure == kFigures.end() ||
        std::from_chars(word.begin() + figure->prefix.size(), word.end(), value).ptr !=
            word.end() ||
        !std::has_single_bit(value) || value < figure->least || value > figure->most) {
      throw Error(ErrorKind::Argument,
                  fmt::format("GRIDJIT_LAUNCH_SHAPE has '{}'; it takes powers of two for threads "
                              "(32 to 1024), bytes (4 to 16), "
                              "and steps, blocks and terms (1 to 256)",
                              word));
    }
    shape.*figure->member = value;
  }
  return shape;
}

}  // namespace

const LaunchShape& launch_shape() {
  static const LaunchShape shape = read_launch_shape();
  return shape;
}

}  // namespace gridjit::cuda
