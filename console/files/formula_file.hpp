// Reads a formula as any editor may have saved it.
#pragma once

#include <string>

namespace gridjit::console {

/// As `decode_text` gives it. "-" is the standard input.
std::string read_formula_file(const std::string& path);

}  // namespace gridjit::console
