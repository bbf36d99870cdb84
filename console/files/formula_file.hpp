// Reads a formula as any editor may have saved it.
#pragma once

#include <string>

namespace gridjit::console {

/// From UTF-8 or UTF-16 with any line ends, to UTF-8 with newlines and no byte-order mark. "-" is
/// the standard input.
std::string read_formula_file(const std::string& path);

}  // namespace gridjit::console
