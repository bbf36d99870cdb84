// What :help and :vars print.
#pragma once

#include <string_view>

#include "interactive/session.hpp"

namespace gridjit::console {

void print_console_help();

/// It returns whether `topic` names a command or a built-in function.
bool print_help_on(std::string_view topic);

void print_definitions(const Session& session);

}  // namespace gridjit::console
