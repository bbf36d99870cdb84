// The lines that start with a colon.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "interactive/session.hpp"

namespace gridjit::console {

class CommandArguments;

struct ConsoleCommand {
  std::string_view name;
  std::string parameters;
  std::string summary;
  void (*run)(Session&, CommandArguments&);
  std::span<const std::string_view>
      choices{};  ///< The words that its first argument may be, for completion.
};

std::span<const ConsoleCommand> console_commands();

bool is_command(std::string_view line);

void run_command(Session& session, const SharedEntry& entry);

}  // namespace gridjit::console
