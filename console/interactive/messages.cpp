#include "interactive/messages.hpp"

#include <unistd.h>

#include <cstdio>

#include <fmt/core.h>

#include "bindings.hpp"
#include "terminal.hpp"

namespace gridjit::console {
namespace {

void print_labelled(std::string_view label, std::string_view colour, std::string_view text) {
  std::fflush(stdout);
  const bool has_colour = ::isatty(STDIN_FILENO) == 1 && terminal_of(STDERR_FILENO).has_colour;
  const std::string line = has_colour ? fmt::format("\x1b[{}m{}:\x1b[0m {}\n", colour, label, text)
                                      : fmt::format("{}: {}\n", label, text);
  std::fputs(line.c_str(), stderr);
}

/// A job holds only the definitions that it uses. Given all their names, the library can tell
/// which is near to an unknown one.
std::string cause_among_all_names(const Session& session, const std::string& use) {
  std::string formula = use;
  Inputs values;
  for (const std::string& key : session.workspace.keys()) {
    if (key.ends_with('(')) {
      formula += fmt::format("; {}) = 0", key);
    } else {
      values.emplace_back(key, 0);
    }
  }
  const std::optional<Error> error =
      session.engine.check(formula, {}, values, {.device = Device::cpu()});
  return error && error->kind() == ErrorKind::Name ? std::string(error->cause()) : "";
}

/// The library's advice is for its callers, who have options that the console lacks.
std::string cause_for_console(const Session& session, const PlacedError& error) {
  const auto& [entry, begin, end] = error.place;
  const std::string name = entry->text.substr(begin, end - begin);
  std::string cause(error.cause());
  if (const std::size_t out = cause.find(" needs an out"); out != std::string::npos)
    return cause.substr(0, out) + " must first be set whole, from subscript 0 on";
  const bool is_call = cause.starts_with("unknown function");
  if (!is_call && !cause.starts_with("unknown name")) return cause;
  if (name == "help" || name == "quit" || name == "exit" || name == "vars")
    return fmt::format("unknown name '{0}'; the command is :{0}", name);
  if (is_call && is_axis_kind(name.substr(name.rfind('.') + 1))) {
    return fmt::format("an axis is defined by itself, as in x = {}(...)",
                       name.substr(name.rfind('.') + 1));
  }
  std::string better = cause_among_all_names(session, is_call ? name + "(0)" : name);
  if (better.empty() || cause.find("first assignment") != std::string::npos) return cause;
  constexpr std::string_view kAdvice = "define it, or give it as an axis or an input";
  if (const std::size_t at = better.find(kAdvice); at != std::string::npos)
    better.replace(at, kAdvice.size(),
                   fmt::format("define it first, as in {0} = 2 or {0} = 0..1:64", name));
  return better;
}

}  // namespace

void print_note(std::string_view text) { print_labelled("note", "1;33", text); }

void print_error(const Session& session, const std::exception& error, const Entry& current) {
  const auto* placed = dynamic_cast<const PlacedError*>(&error);
  print_labelled("error", "1;31",
                 placed == nullptr
                     ? explain(error, current)
                     : explain(PlacedError(placed->kind(), cause_for_console(session, *placed),
                                           placed->place, placed->owner),
                               current));
}

}  // namespace gridjit::console
