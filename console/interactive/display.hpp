// Prints the value of an expression.
#pragma once

#include <cstdint>
#include <string>

#include "interactive/query.hpp"

namespace gridjit::console {

enum class Picture : std::uint8_t { Never, UnlessShort, Always };

/// A number or a short list prints alone, and an array as a summary. At a terminal, an array also
/// gets its times.
void display(const Session& session, const Statement& expression, Picture picture);

/// As in "compiled in 31 ms, ran in 1.2 ms".
std::string format_timing(const Timing& timing);

std::string format_duration(double seconds);

}  // namespace gridjit::console
