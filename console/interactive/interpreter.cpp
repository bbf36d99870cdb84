#include "interactive/interpreter.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <gridjit/info.hpp>

#include "failure.hpp"
#include "files/formula_file.hpp"
#include "frontend/unicode.hpp"
#include "interactive/classify_definition.hpp"
#include "interactive/commands.hpp"
#include "interactive/display.hpp"
#include "interactive/line_editor.hpp"
#include "interactive/messages.hpp"
#include "interactive/program.hpp"
#include "job.hpp"

namespace gridjit::console {
namespace {

/// Gathers lines into entries.
class EntryReader {
 public:
  /// It gives a line without its end, or nothing once there are no more.
  using Source = std::function<std::optional<std::string>(bool is_continuation)>;

  /// Lines are numbered unless they are typed.
  EntryReader(Source source, std::string file, bool is_typed)
      : source_(std::move(source)), file_(std::move(file)), is_typed_(is_typed) {}

  /// Null at the end.
  SharedEntry next();

 private:
  Source source_;
  std::string file_;
  bool is_typed_;
  int lines_ = 0;
  std::optional<std::string> waiting_;
};

SharedEntry EntryReader::next() {
  std::optional<std::string> line =
      waiting_ ? std::exchange(waiting_, std::nullopt) : source_(false);
  if (!line) return nullptr;
  ++lines_;
  Entry entry{std::move(*line), file_, is_typed_ ? 0 : lines_};
  Continuation continuation;
  bool goes_on = !is_command(entry.text) && continuation.goes_on_after(entry.text);
  while (goes_on && (line = source_(true))) {
    // So that a lost bracket does not swallow :quit. After '?', a line may well start with ':'.
    if (is_command(*line) && entry.text.find('?') == std::string::npos) {
      waiting_ = std::move(line);
      break;
    }
    ++lines_;
    entry.text += "\n" + *line;
    goes_on = continuation.goes_on_after(*line);
  }
  return std::make_shared<const Entry>(std::move(entry));
}

/// In a formula this would continue the line above, which the console has carried out already.
void refuse_late_continuation(const SharedEntry& entry, const Statement& first) {
  const std::string_view text = entry->text;
  const std::uint32_t begin = first.place.span.begin;
  const auto [sign, bytes] = frontend::decode(text, begin);
  const bool is_indented = begin > 0 && without_spaces(text.substr(0, begin)).empty();
  const char32_t next = frontend::decode(text, begin + bytes).code;
  if ((sign != '+' && sign != '-' && sign != U'−') || !is_indented ||
      !(frontend::is_blank(next) || frontend::is_line_break(next)))
    return;
  throw PlacedError({ErrorKind::Syntax,
                     "the line above is finished; to continue a line, end it with the operator or "
                     "leave a bracket open"},
                    {entry, {begin, begin + bytes}});
}

void show_expression(Session& session, const Statement& expression) {
  display(session, expression, session.draws_results ? Picture::UnlessShort : Picture::Never);
  session.last = expression;
}

/// A command, or statements up to the first that fails.
void execute(Session& session, const SharedEntry& entry) {
  if (is_command(entry->text)) {
    run_command(session, entry);
    return;
  }
  std::vector<Statement> statements = find_statements(
      entry, 0, [&](const std::string& key) { return session.workspace.find(key) != nullptr; });
  if (statements.empty()) return;
  refuse_late_continuation(entry, statements.front());
  const std::set<std::string> indices = indices_in(statements);
  for (Statement& statement : in_running_order(std::move(statements), session.workspace)) {
    stop_if_interrupted();
    if (statement.form == Statement::Form::Expression) {
      show_expression(session, statement);
    } else {
      const SharedDefinition made =
          define(session.engine, session.workspace, std::move(statement), indices);
      session.journal.push_back(on_one_line(made->place.text()));
    }
  }
}

std::string in_file_quotes(const std::string& path) {
  const char quote = path.find('"') == std::string::npos ? '"' : '\'';
  return quote + path + quote;
}

void load_array(Session& session, const std::string& path) {
  const std::string name = std::filesystem::path(path).stem();
  if (!frontend::is_name(name)) {
    refuse("{} cannot be a name; choose one, as in u = @{}", in_quotes(name),
           frontend::printable(in_file_quotes(path)));
  }
  execute(session, std::make_shared<const Entry>(Entry{name + " = @" + in_file_quotes(path)}));
  if (session.is_interactive) fmt::print("defined {}\n", name);
}

void load_formula_text(Session& session, const SharedEntry& entry,
                       std::vector<Statement> statements) {
  const LoadedFormula loaded =
      load_formula(session.engine, session.workspace, std::move(statements));
  session.loaded_formulas.push_back(std::filesystem::weakly_canonical(entry->file));
  session.journal.push_back(":load " + in_file_quotes(session.loaded_formulas.back()));
  std::vector<std::string> names;
  std::set<std::string> listed;
  for (const SharedDefinition& definition : loaded.definitions) {
    for (const std::string& key : definition->keys) {
      if (listed.insert(name_in(key)).second) names.push_back(name_in(key));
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

/// It returns whether the entry succeeded, and reports any failure but an interruption.
bool try_entry(Session& session, const SharedEntry& entry) {
  try {
    execute(session, entry);
    return true;
  } catch (const std::exception& error) {
    if (!is_interrupted()) print_error(session, error, *entry);
    return false;
  }
}

void flush_results() {
  if (std::fflush(stdout) != 0) fail_on_file("write", "the standard output", errno);
}

int serve_terminal(Session& session) {
  // Ctrl-C must not end the console even between the scopes below.
  const InterruptScope throughout;
  LineEditor editor(
      [&](std::string_view line) { return find_completions(session.workspace, line); });
  EntryReader reader(
      [&](bool is_continuation) { return editor.read(is_continuation ? "... " : "> "); }, {}, true);
  fmt::print(stderr, "gridjit {}. Try x = -3..3:200 and then sin(x^2), or :help. Ctrl-D quits.\n",
             version());
  while (!session.has_ended) {
    const InterruptScope scope;
    SharedEntry entry;
    try {
      entry = reader.next();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::Cancelled) throw;
      continue;
    }
    if (!entry) break;
    const bool is_one_line = entry->text.find('\n') == std::string::npos;
    editor.remember(is_one_line ? std::string(without_spaces(entry->text))
                                : on_one_line(entry->text));
    const bool has_succeeded = try_entry(session, entry);
    flush_results();
    if (!has_succeeded && is_interrupted()) fmt::print(stderr, "\rinterrupted\n");
  }
  return 0;
}

int serve_script(Session& session) {
  constexpr int kInterruptedStatus = 128 + SIGINT;
  EntryReader reader(
      [](bool) {
        std::string line;
        if (std::getline(std::cin, line)) return std::optional(line);
        if (std::ferror(stdin) != 0) fail_on_file("read", "the standard input", errno);
        return std::optional<std::string>();
      },
      {}, false);
  int status = 0;
  for (SharedEntry entry; !session.has_ended && (entry = reader.next());) {
    const InterruptScope scope;
    if (!try_entry(session, entry)) status = kFailedJob;
    // The other end of a pipe may wait for this answer before it sends more.
    flush_results();
    if (is_interrupted()) return kInterruptedStatus;
  }
  return status;
}

}  // namespace

void load_file(Session& session, const std::string& path) {
  if (path.ends_with(".npy")) {
    load_array(session, path);
    return;
  }
  const auto entry = std::make_shared<const Entry>(Entry{read_formula_file(path), path, 1});
  if (std::vector<Statement> statements = statements_of_formula(entry); !statements.empty()) {
    load_formula_text(session, entry, std::move(statements));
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

int run_console() {
  Session session{.is_interactive = ::isatty(STDIN_FILENO) == 1};
  return session.is_interactive ? serve_terminal(session) : serve_script(session);
}

}  // namespace gridjit::console
