// Draws a result in a terminal.
#pragma once

#include <string>

#include "field.hpp"
#include "terminal.hpp"

namespace gridjit::console {

/// A line plot for one dimension, a colour map for two, and a slice for more. Each line ends in a
/// newline and fits the terminal. It is empty for a result with no points, or with just one.
std::string draw(const Field& field, const Terminal& terminal);

}  // namespace gridjit::console
