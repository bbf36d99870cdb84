#include "interactive/messages.hpp"

#include <unistd.h>

#include <cstdio>
#include <new>

#include <fmt/format.h>

#include "bindings.hpp"
#include "engine/names/input_errors.hpp"
#include "frontend/unicode.hpp"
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

/// The library's advice is for its callers, who have options that the console lacks. Nor can it
/// tell which name is near to an unknown one, since a job holds only the definitions that it uses.
std::string cause_for_console(const Workspace& workspace, const Error& error) {
  const std::string name(error.subject());
  if (error.code() == ErrorCode::NeedsOut)
    return fmt::format(
        "this leaves gaps in {0}, so {0} must first be set whole, from subscript 0 on", name);
  const bool is_call = error.code() == ErrorCode::UnknownFunction;
  if (!is_call && error.code() != ErrorCode::UnknownName) return std::string(error.cause());
  if (name == "help" || name == "quit" || name == "exit" || name == "vars")
    return fmt::format("unknown name '{0}'; the command is :{0}", name);
  if (const std::string kind = name.substr(name.rfind('.') + 1); is_call && is_axis_kind(kind))
    return fmt::format("an axis is defined by itself, as in x = {}(...)", kind);
  const std::vector<std::string> keys = workspace.keys();
  std::vector<std::string_view> known;
  for (const std::string_view key : keys) {
    if (key.ends_with('(') == is_call) known.push_back(key.substr(0, key.find('(')));
  }
  if (is_call) return names::explain_unknown_function(name, workspace.find(name) != nullptr, known);
  return names::explain_unknown_name(
      name, known, fmt::format("define it first, as in {0} = 2 or {0} = 0..1:64", name));
}

std::string line_label(const Entry& entry, int lines_down) {
  return fmt::format("{}line {}", entry.file.empty() ? "" : frontend::printable(entry.file) + ", ",
                     entry.line + lines_down);
}

std::string explain(const Workspace& workspace, const std::exception& error, const Entry& current) {
  const auto* placed = dynamic_cast<const PlacedError*>(&error);
  const bool is_elsewhere = placed == nullptr || placed->place.entry.get() != &current;
  std::string report = is_elsewhere && current.line > 0 ? line_label(current, 0) + ": " : "";
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return report + "there is not enough memory";
  if (placed == nullptr) return report + error.what();

  const Entry& entry = *placed->place.entry;
  const auto [line, column, drawing] = frontend::locate(entry.text, placed->place.span);
  if (is_elsewhere && !placed->owner.empty())
    report += fmt::format("in the definition of {}: ", placed->owner);
  if (entry.line > 0) report += fmt::format("{}, column {}: ", line_label(entry, line - 1), column);
  return fmt::format("{}{}\n{}", report, cause_for_console(workspace, *placed), drawing);
}

}  // namespace

void print_note(std::string_view text) { print_labelled("note", "1;33", text); }

void print_error(const Session& session, const std::exception& error, const Entry& current) {
  print_labelled("error", "1;31", explain(session.workspace, error, current));
}

}  // namespace gridjit::console
