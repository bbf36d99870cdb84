#include "interactive/completion.hpp"

#include <filesystem>
#include <set>
#include <sstream>

#include <gridjit/info.hpp>

#include "interactive/arrays.hpp"
#include "interactive/characters.hpp"
#include "interactive/commands.hpp"

namespace gridjit::console {
namespace {

constexpr std::string_view kWordsOfTheLanguage =
    "pi inf nan true false coords indices repeat while linspace( cells( periodic( geomspace( "
    "range( axis(";

std::set<std::string> words_listed(std::string_view list) {
  std::set<std::string> words;
  std::istringstream stream{std::string(list)};
  for (std::string word; stream >> word;) words.insert(word);
  return words;
}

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
    if (name == printable_text(name) && (!name.starts_with('.') || leaf < typed.size()))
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
    if (!command.choices.empty()) return those_starting(argument, words_listed(command.choices));
  }
  return name == line ? std::optional(those_starting(name, names)) : std::nullopt;
}

}  // namespace

Completions find_completions(const Workspace& workspace, std::string_view line) {
  if (is_command(line)) {
    if (std::optional<Completions> found = complete_command(line)) return std::move(*found);
  }
  const std::vector<Token> tokens = find_tokens(line);
  if (tokens.empty() || tokens.back().end() != line.size()) return {};
  const Token& last = tokens.back();
  if (last.kind == Token::Kind::Path) return complete_path(last.text.substr(1));
  if (!character_at(last.text, 0).starts_name()) return {};
  std::set<std::string> names = words_listed(kWordsOfTheLanguage);
  names.insert(workspace.keys().begin(), workspace.keys().end());
  for (const FunctionInfo& function : functions()) {
    for (const std::string& name : function.names) names.insert(name + "(");
  }
  return those_starting(last.text, names);
}

}  // namespace gridjit::console
