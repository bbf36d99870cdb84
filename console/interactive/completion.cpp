#include "interactive/completion.hpp"

#include <filesystem>
#include <set>

#include <gridjit/info.hpp>

#include "frontend/unicode.hpp"
#include "interactive/arrays.hpp"
#include "interactive/commands.hpp"

namespace gridjit::console {
namespace {

Completions those_starting(std::string_view typed, const std::set<std::string>& words) {
  Completions found{std::string(typed)};
  std::ranges::copy_if(words, std::back_inserter(found.words),
                       [&](const std::string& word) { return word.starts_with(typed); });
  return found;
}

Completions complete_path(std::string_view typed) {
  if (typed.starts_with('"') || typed.starts_with('\'')) typed.remove_prefix(1);
  const std::size_t leaf = typed.rfind('/') + 1;
  std::set<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator
           file(leaf == 0 ? "." : path_named(typed.substr(0, leaf)), error),
       end;
       !error && file != end; file.increment(error)) {
    const std::string name = file->path().filename();
    std::error_code unreadable;
    if (name == frontend::printable(name) && (!name.starts_with('.') || leaf < typed.size()))
      names.insert(name + (file->is_directory(unreadable) ? "/" : ""));
  }
  return those_starting(typed.substr(leaf), names);
}

std::optional<Completions> complete_command(std::string_view line) {
  line.remove_prefix(line.find(':') + 1);
  const std::string_view name = line.substr(0, line.find(' '));
  const std::string_view argument =
      line.substr(std::min(line.find_first_not_of(' ', name.size()), line.size()));
  const bool is_first = argument.find(' ') == std::string_view::npos ||
                        (argument.starts_with('"') && argument.rfind('"') == 0);
  std::set<std::string> names;
  for (const ConsoleCommand& command : console_commands()) {
    names.insert(std::string(command.name) + (command.parameters.empty() ? "" : " "));
    if (name == line || command.name != name || !is_first) continue;
    if (command.parameters.starts_with("FILE")) return complete_path(argument);
    std::set<std::string> choices;
    for (const std::string_view choice : command.choices) choices.emplace(choice);
    if (!choices.empty()) return those_starting(argument, choices);
  }
  return name == line ? std::optional(those_starting(name, names)) : std::nullopt;
}

}  // namespace

Completions find_completions(const Workspace& workspace, std::string_view line) {
  if (is_command(line)) {
    if (std::optional<Completions> found = complete_command(line)) return std::move(*found);
  }
  const std::vector<frontend::Token> tokens = frontend::skim(line);
  if (tokens.empty() || tokens.back().span.end != line.size()) return {};
  const std::string_view last = line.substr(tokens.back().span.begin);
  if (tokens.back().kind == frontend::TokenKind::Path) return complete_path(last.substr(1));
  if (!frontend::starts_name(frontend::decode(last, 0).code)) return {};
  std::set<std::string> names{"pi",     "inf",       "nan",        "true",   "false",
                              "coords", "indices",   "repeat",     "while",  "linspace(",
                              "cells(", "periodic(", "geomspace(", "range(", "axis("};
  for (const std::string& key : workspace.keys()) names.insert(key);
  for (const FunctionInfo& function : functions()) {
    for (const std::string& name : function.names) names.insert(name + "(");
  }
  return those_starting(last, names);
}

}  // namespace gridjit::console
