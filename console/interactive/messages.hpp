// Errors and notes, which go to the standard error.
#pragma once

#include <exception>
#include <string_view>

#include "interactive/session.hpp"

namespace gridjit::console {

void print_note(std::string_view text);

/// It arose in `current`.
void print_error(const Session& session, const std::exception& error, const Entry& current);

}  // namespace gridjit::console
