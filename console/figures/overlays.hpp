// Reads the numbers that a figure's options name.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <gridjit/array.hpp>

#include "figures/options.hpp"
#include "figures/series.hpp"

namespace gridjit::console {

/// Gives the values on the host of up to three formulas or @files. They come together, since a pipe
/// gives its columns only once.
using ArrayReader = std::function<std::vector<Array>(const std::vector<std::string_view>& sources)>;

struct FigureSettings : FigureOptions {
  FigureSettings(const FigureOptions& options, const ArrayReader& read);

  std::vector<Series> data;  ///< One for each of `overlays`.
  std::optional<std::pair<double, double>> value_range;
};

/// What stands between the commas that are outside brackets, without blanks around it.
std::vector<std::string_view> items_of(std::string_view list);

}  // namespace gridjit::console
