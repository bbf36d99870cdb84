// The lines of earlier consoles.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace gridjit::console {

inline constexpr std::size_t kLinesOfHistory = 2000;

/// The latest lines of gridjit/history under $XDG_STATE_HOME, or else ~/.local/state.
std::vector<std::string> read_history();

/// It appends, so that consoles at work together lose none of each other's lines. It returns why
/// it could not, or nothing.
std::string append_to_history(const std::string& line);

}  // namespace gridjit::console
