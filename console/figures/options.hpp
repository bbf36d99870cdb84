// The options of a figure, which the command line and the console share.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gridjit::console {

enum class Aspect : std::uint8_t { Auto, Equal, Fill };

/// The value of --points or --curve, as it was written.
struct OverlayText {
  bool is_joined = false;
  std::string text;
};

/// Its titles and labels are printable.
struct FigureOptions {
  std::string title{};
  std::optional<std::string> x_label{};
  std::optional<std::string> y_label{};
  std::optional<std::string> value_label{};
  std::string font = "DejaVu Sans";
  bool has_log_x = false;
  bool has_log_y = false;
  bool has_log_values = false;
  Aspect aspect = Aspect::Auto;
  std::string range{};  ///< As it was written.
  std::vector<OverlayText> overlays{};
};

struct FigureOption {
  std::string_view name;
  std::string_view value;  ///< What it takes, as in "TEXT"; empty for a flag.
  std::string_view summary;
  void (*set)(FigureOptions&, std::string_view value);
};

std::span<const FigureOption> figure_options();

/// A user's text as a figure shows it. It refuses one that no page has room for.
std::string as_label(std::string_view text);

}  // namespace gridjit::console
