#include "interactive/interpreter.hpp"

#include <filesystem>
#include <sstream>

#include <fmt/format.h>

#include "failure.hpp"
#include "files/formula_file.hpp"
#include "interactive/characters.hpp"
#include "interactive/commands.hpp"
#include "interactive/definer.hpp"
#include "interactive/display.hpp"
#include "interactive/messages.hpp"
#include "interactive/program.hpp"
#include "interrupt.hpp"

namespace gridjit::console {
namespace {

/// In a formula this would continue the line above, which the console has carried out already.
void refuse_late_continuation(const Statement& statement) {
  const Word& first = statement.words.front();
  const std::string_view text = statement.entry->text;
  const bool is_sign = first.text == "+" || first.text == "-" || first.text == "−";
  const bool is_indented = first.begin > 0 && without_spaces(text.substr(0, first.begin)).empty();
  if (!is_sign || !is_indented || !character_at(text, first.end()).is_space()) return;
  throw PlacedError(ErrorKind::Syntax,
                    "the line above is finished; to continue a line, end it with the operator or "
                    "leave a bracket open",
                    statement.place_of(first));
}

void show_expression(Session& session, const Statement& expression) {
  display(session, expression, session.draws_results ? Picture::UnlessShort : Picture::Never);
  session.last = expression;
}

std::string in_file_quotes(const std::string& path) {
  const char quote = path.find('"') == std::string::npos ? '"' : '\'';
  return quote + path + quote;
}

void load_array(Session& session, const std::string& path) {
  const std::string name = std::filesystem::path(path).stem();
  const std::vector<Token> tokens = find_tokens(name);
  if (tokens.size() != 1 || tokens[0].kind != Token::Kind::Name || tokens[0].text != name ||
      name.find('.') != std::string::npos) {
    refuse("{} cannot be a name; choose one, as in u = @{}", in_quotes(name),
           printable_text(in_file_quotes(path)));
  }
  execute(session, std::make_shared<const Entry>(Entry{name + " = @" + in_file_quotes(path)}));
  if (session.is_interactive) fmt::print("defined {}\n", name);
}

void load_formula_text(Session& session, const SharedEntry& entry) {
  const LoadedFormula loaded = load_formula(session.engine, session.workspace, entry);
  session.loaded_formulas.push_back(std::filesystem::weakly_canonical(entry->file));
  session.journal.push_back(":load " + in_file_quotes(session.loaded_formulas.back()));
  std::vector<std::string> names;
  for (const SharedDefinition& definition : loaded.definitions) {
    for (const std::string& key : definition->keys) {
      const std::string name = Definition::name_in(key);
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  if (session.is_interactive && !names.empty()) fmt::print("defined {}\n", fmt::join(names, ", "));
  if (!loaded.kept.empty()) {
    print_note(
        fmt::format("{} is read as one formula, so its statements keep the earlier values of {}",
                    in_quotes(entry->file), fmt::join(loaded.kept, ", ")));
  }
  if (loaded.result) show_expression(session, *loaded.result);
}

void load_script(Session& session, const Entry& whole) {
  std::istringstream lines(whole.text);
  EntryReader reader(
      [&](bool) {
        std::string line;
        return std::getline(lines, line) ? std::optional(line) : std::nullopt;
      },
      whole.file, false);
  for (SharedEntry entry; !session.has_ended && (entry = reader.next());) {
    try {
      stop_if_interrupted();
      execute(session, entry);
    } catch (const std::exception& error) {
      if (is_interrupted()) throw;
      print_error(session, error, *entry);
      refuse("{} is loaded only as far as its line {}", in_quotes(whole.file), entry->line);
    }
  }
}

}  // namespace

SharedEntry EntryReader::next() {
  std::optional<std::string> line =
      waiting_ ? std::exchange(waiting_, std::nullopt) : source_(false);
  if (!line) return nullptr;
  ++lines_;
  Entry entry{std::move(*line), file_, is_typed_ ? 0 : lines_};
  while (!is_command(entry.text) && is_unfinished(entry.text) && (line = source_(true))) {
    // So that a lost bracket does not swallow :quit. After '?', a line may well start with ':'.
    if (is_command(*line) && entry.text.find('?') == std::string::npos) {
      waiting_ = std::move(line);
      break;
    }
    ++lines_;
    entry.text += "\n" + *line;
  }
  return std::make_shared<const Entry>(std::move(entry));
}

void execute(Session& session, const SharedEntry& entry) {
  if (is_command(entry->text)) {
    run_command(session, entry);
    return;
  }
  const std::vector<Statement> statements = find_statements(entry);
  if (statements.empty()) return;
  refuse_late_continuation(statements.front());
  const std::set<std::string> indices = indices_in(statements);
  for (const Statement& statement : in_running_order(statements, session.workspace)) {
    stop_if_interrupted();
    if (statement.form == Statement::Form::Expression) {
      check_syntax(statement);
      show_expression(session, statement);
    } else {
      define(session.engine, session.workspace, statement, indices);
      session.journal.push_back(on_one_line(statement.text()));
    }
  }
}

void load_file(Session& session, const std::string& path) {
  if (path.ends_with(".npy")) {
    load_array(session, path);
    return;
  }
  const auto entry = std::make_shared<const Entry>(Entry{read_formula_file(path), path, 1});
  if (entry->text.find('\0') != std::string::npos)
    refuse("{} is no text; :load takes a formula, a script or a .npy file", in_quotes(path));
  if (is_formula(entry)) {
    load_formula_text(session, entry);
    return;
  }
  const std::string identity = std::filesystem::weakly_canonical(path);
  if (std::ranges::count(session.open_files, identity) > 0)
    refuse("{} loads itself", in_quotes(path));
  session.open_files.push_back(identity);
  try {
    load_script(session, *entry);
  } catch (...) {
    session.open_files.pop_back();
    throw;
  }
  session.open_files.pop_back();
}

}  // namespace gridjit::console
