// The console: carries out lines, whether they are typed, piped or loaded.
#pragma once

#include <string>

#include "interactive/session.hpp"

namespace gridjit::console {

/// Reads the standard input, and returns the program's exit status.
int run_console();

/// An array, a formula, or a script up to its first error.
void load_file(Session& session, const std::string& path);

}  // namespace gridjit::console
