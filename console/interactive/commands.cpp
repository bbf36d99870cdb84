#include "interactive/commands.hpp"

#include <unistd.h>

#include <cctype>
#include <filesystem>
#include <set>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "failure.hpp"
#include "figures/figure.hpp"
#include "files/output_file.hpp"
#include "files/save.hpp"
#include "frontend/unicode.hpp"
#include "interactive/arrays.hpp"
#include "interactive/display.hpp"
#include "interactive/figure_command.hpp"
#include "interactive/interpreter.hpp"
#include "interactive/messages.hpp"
#include "interactive/session.hpp"
#include "interactive/session_evaluator.hpp"
#include "job.hpp"
#include "reports.hpp"
#include "summary.hpp"
#include "terminal.hpp"

namespace gridjit::console {
namespace {

constexpr std::string_view kConsoleExamples = R"(Lines
  x, y = -3..3:512      axes; also linspace, cells, periodic, geomspace, range
  k = 8                 a definition; change it, and all that uses it follows
  f = sin(k*hypot(x,y)) a field, over the axes that it uses
  bump(s) = exp(-s^2)   a function
  g(s) = {a = 2*s; a^a} a function with locals; it may have loops
  u = @u.npy            an array from a file; also @file.npz:name
  y = @data.csv:name    a column by its name or number; with no suffix, all
  v[i] = u[i+1] - u[i]  index notation
  integrate(f^2)        an expression, which is shown

Without EXPR, a command takes the expression shown last. Tab completes a name,
an open bracket continues a line, and Ctrl-C stops a job.
)";

void print_command_row(const ConsoleCommand& command) {
  fmt::print("{:<22}{}\n", fmt::format(":{} {}", command.name, command.parameters),
             command.summary);
}

void print_figure_options() {
  for (const FigureOption& option : figure_options())
    fmt::print("  {:<30}{}\n", fmt::format("--{} {}", option.name, option.value), option.summary);
}

std::string describe_axis(const Session& session, const Definition& definition) {
  try {
    const Axis axis = SessionEvaluator(session.engine, session.workspace).axis_of(definition);
    if (axis.size() == 0) return "axis without points";
    return fmt::format("axis of {} from {:.6g} to {:.6g}", axis.size(), axis[0],
                       axis[axis.size() - 1]);
  } catch (const Error& error) {
    return std::string(error.cause());
  }
}

/// The statements that make it, from the first of those that it goes on with.
std::string text_with_earlier(const Definition& last) {
  constexpr int kMostStatements = 8;
  std::string text = on_one_line(last.place.text());
  const Definition* definition = &last;
  for (int count = 1; definition->assigns() && !definition->earlier.empty(); ++count) {
    if (count == kMostStatements) return "...; " + text;
    definition = definition->earlier.begin()->second.get();
    text.insert(0, on_one_line(definition->place.text()) + "; ");
  }
  return text;
}

std::string remark_on(const Session& session, const Definition& definition) {
  if (definition.kind == Definition::Kind::Axis) return describe_axis(session, definition);
  if (const std::optional<Array>& value = definition.value) {
    if (definition.kind == Definition::Kind::Array)
      return fmt::format("{} array of shape ({})", dtype_name(value->dtype()),
                         fmt::join(value->shape(), ", "));
    const std::string number = format_values(*value);
    return number == definition.place_of(definition.body).text() ? "" : number;
  }
  std::set<std::string> kept;
  for (const Use& use : definition.uses) {
    if (use.kept) kept.insert(name_in(use.key));
  }
  return kept.empty() ? "" : fmt::format("with the earlier {}", fmt::join(kept, ", "));
}

void print_console_help() {
  // What a newcomer needs most comes last, where it stays in view.
  fmt::print("Functions\n");
  for (const FunctionInfo& function : functions())
    fmt::print("  {}\n", describe_function(function));
  fmt::print("\nCommands\n");
  for (const ConsoleCommand& command : console_commands()) {
    fmt::print("  ");
    print_command_row(command);
  }
  fmt::print("\n{}", kConsoleExamples);
}

/// It returns whether `topic` names a command or a built-in function.
bool print_help_on(std::string_view topic) {
  bool is_found = false;
  for (const ConsoleCommand& command : console_commands()) {
    if (command.name != topic.substr(topic.starts_with(':') ? 1 : 0)) continue;
    print_command_row(command);
    if (command.name == "figure") print_figure_options();
    is_found = true;
  }
  for (const FunctionInfo& function : functions()) {
    if (topic != "functions" && std::ranges::count(function.names, topic) == 0) continue;
    fmt::print("{}\n", describe_function(function));
    is_found = true;
  }
  return is_found;
}

void print_definitions(const Session& session) {
  std::set<const Definition*> listed;
  for (const std::string& key : session.workspace.keys()) {
    const SharedDefinition definition = session.workspace.find(key);
    if (!listed.insert(definition.get()).second) continue;
    std::string remark = remark_on(session, *definition);
    std::vector<std::string> left = definition->keys;
    std::erase_if(
        left, [&](const std::string& own) { return session.workspace.find(own) != definition; });
    if (left.size() < definition->keys.size())
      remark += fmt::format("{}now only for {}", remark.empty() ? "" : "; ", fmt::join(left, ", "));
    const std::string text = text_with_earlier(*definition);
    fmt::print("{}\n", remark.empty() ? text : fmt::format("{:<30}  # {}", text, remark));
  }
}

}  // namespace

/// What is left of a command's line.
class CommandArguments {
 public:
  explicit CommandArguments(SharedEntry entry)
      : entry_(std::move(entry)), rest_(without_spaces(entry_->text).substr(1)) {}

  /// Up to a closing quote, or a space that is not within @"a source". Empty at the end of the line
  /// and at a comment.
  [[nodiscard]] std::string_view peek() const {
    if (rest_.starts_with('#')) return {};
    if (rest_.starts_with('"') || rest_.starts_with('\''))
      return rest_.substr(0, std::min(rest_.find(rest_[0], 1), rest_.size()) + 1);
    std::size_t end = 0;
    for (; end < rest_.size() && rest_[end] != ' ' && rest_[end] != '\t'; ++end) {
      if (rest_.substr(end).starts_with("@\""))
        end = std::min(rest_.find('"', end + 2), rest_.size());
    }
    return rest_.substr(0, end);
  }

  /// The next word, or only so much of it.
  std::string_view take(std::size_t most = std::string_view::npos) {
    taken_ = peek().substr(0, most);
    rest_ = without_spaces(rest_.substr(taken_.size()));
    return taken_;
  }

  /// Takes the next word if it is the last one and among `words`.
  std::optional<std::string_view> take_lone(std::initializer_list<std::string_view> words) {
    CommandArguments after = *this;
    if (std::ranges::count(words, after.take()) == 0 || !after.peek().empty()) return std::nullopt;
    return take();
  }

  void require_end() {
    if (!take().empty()) fail("this is more than the command takes; see :help");
  }

  /// The rest of the line, or else the expression that was shown last.
  Statement take_expression(const Session& session) {
    const std::vector<Statement> statements =
        find_statements(entry_, offset_of(rest_), [](const std::string&) { return false; });
    if (statements.empty() && session.last) return *session.last;
    if (statements.empty()) refuse("nothing has been shown yet, so give an expression");
    if (statements.size() > 1 || statements[0].form != Statement::Form::Expression) {
      throw PlacedError({ErrorKind::Syntax, "a command takes one expression, and no definition"},
                        statements[0].place);
    }
    return statements[0];
  }

  /// The same of a text that is part of the line, or was quoted in it.
  [[nodiscard]] Statement expression_in(const Session& session, std::string_view text) const {
    CommandArguments part = *this;
    part.entry_ =
        std::make_shared<const Entry>(Entry{std::string(text), entry_->file, entry_->line});
    part.rest_ = part.entry_->text;
    return part.take_expression(session);
  }

  /// Points at the word that was taken last.
  [[noreturn]] void fail(const std::string& cause) const {
    const std::uint32_t begin = offset_of(taken_);
    throw PlacedError({ErrorKind::Argument, cause},
                      {entry_, {begin, begin + static_cast<std::uint32_t>(taken_.size())}});
  }

  std::string_view command;  ///< Its whole name.

 private:
  [[nodiscard]] std::uint32_t offset_of(std::string_view part) const {
    return static_cast<std::uint32_t>(part.empty() ? std::ssize(entry_->text)
                                                   : part.data() - entry_->text.data());
  }

  SharedEntry entry_;
  std::string_view rest_;
  std::string_view taken_;
};

namespace {

void help_command(Session& /*session*/, CommandArguments& arguments) {
  const std::string_view topic = arguments.take();
  if (topic.empty()) {
    print_console_help();
  } else if (!print_help_on(topic)) {
    arguments.fail("no command or built-in function has this name; :help lists them");
  }
  arguments.require_end();
}

void vars_command(Session& session, CommandArguments& arguments) {
  arguments.require_end();
  if (session.workspace.keys().empty() && session.is_interactive)
    fmt::print("nothing is defined\n");
  print_definitions(session);
}

void clear_command(Session& session, CommandArguments& arguments) {
  if (arguments.peek().empty()) session.workspace = Workspace();
  std::string line = ":clear";
  session.workspace.transact([&] {
    while (!arguments.peek().empty()) {
      std::string name(arguments.take());
      if (name.ends_with(',')) name.pop_back();
      const bool was_value = session.workspace.remove(name);
      if (!session.workspace.remove(name + "(") && !was_value)
        arguments.fail("nothing has this name");
      line += " " + name;
    }
  });
  session.journal.push_back(line);
}

void load_command(Session& session, CommandArguments& arguments) {
  const std::string path = path_named(arguments.take());
  if (!arguments.take().empty()) arguments.fail("give one file, in quotes if its name has spaces");
  load_file(session, path);
}

/// As in "dtype float32", for an option that has a command.
std::string setting_of(const Options& options, std::string_view name) {
  const auto word = [&](auto choice) {
    return find_option(name).words[static_cast<std::size_t>(choice)];
  };
  std::string value = "auto";
  if (name == "device") value = options.device.name();
  if (name == "dtype" && options.dtype) value = dtype_name(*options.dtype);
  if (name == "precision" && options.precision) value = word(*options.precision);
  if (name == "overflow") value = word(options.overflow);
  if (name == "seed" && options.seed) value = std::to_string(*options.seed);
  return fmt::format("{} {}", name, value);
}

void save_journal(const Session& session, const std::string& path) {
  if (std::ranges::count(session.loaded_formulas,
                         std::filesystem::weakly_canonical(path).string()) > 0)
    refuse("the script would load the formula in {}, so choose another name", in_quotes(path));
  // The commands also keep :load from reading it as one formula.
  std::string script;
  for (const std::string_view name : {"dtype", "seed", "precision", "overflow"}) {
    const std::string setting = setting_of(session.options, name);
    if (name == "dtype" || setting != setting_of({}, name)) script += ":" + setting + "\n";
  }
  for (const std::string& line : session.journal) script += line + "\n";
  OutputFile file(path);
  file.write(std::as_bytes(std::span(script)));
  file.commit();
}

void save_command(Session& session, CommandArguments& arguments) {
  const std::string path = path_named(arguments.take());
  const std::filesystem::path extension = std::filesystem::path(path).extension();
  if (extension.empty())
    arguments.fail("the file comes first, with its extension, as in :save f.npy f");
  if (extension == ".gj") {
    arguments.require_end();
    save_journal(session, path);
  } else {
    static_cast<void>(file_format_of(path));
    Query(session, arguments.take_expression(session)).prepare().with_job([&](const Job& job) {
      save(session.engine, job, path);
    });
  }
  if (session.is_interactive) fmt::print("saved {}\n", frontend::printable(path));
}

void plot_command(Session& session, CommandArguments& arguments) {
  if (const std::optional<std::string_view> setting = arguments.take_lone({"on", "off"})) {
    session.draws_results = setting == "on";
    return;
  }
  const Statement expression = arguments.take_expression(session);
  display(session, expression, Picture::Always);
  session.last = expression;
  if (!session.is_interactive || !terminal_of(STDOUT_FILENO).is_tty)
    print_note("pictures are drawn only at a terminal; :figure FILE.png writes one");
}

/// Takes the next word if it is an option of a figure, with its value. Both --title=A and
/// --title "A b" have one.
bool take_figure_option(CommandArguments& arguments, FigureOptions& options) {
  const std::string_view word = arguments.peek();
  // A formula such as --x is more likely a slip than meant.
  if (word.size() < 3 || !word.starts_with("--") || word[2] < 'a' || word[2] > 'z') return false;
  const std::string_view name = word.substr(2, word.find('=') - 2);
  const auto option = std::ranges::find(figure_options(), name, &FigureOption::name);
  const bool has_equals = word.size() > name.size() + 2;
  arguments.take(name.size() + (has_equals ? 3 : 2));
  if (option == figure_options().end()) arguments.fail("there is no such option; see :help figure");
  if (option->value.empty() && has_equals) arguments.fail("this option takes no value");
  if (!option->value.empty() && arguments.peek().empty())
    arguments.fail("this option needs a value");
  std::string_view value = option->value.empty() ? "" : arguments.take();
  if (value.starts_with('"') || value.starts_with('\'')) {
    if (value.size() < 2 || value.back() != value.front())
      arguments.fail("this quote is never closed");
    value = value.substr(1, value.size() - 2);
  }
  try {
    option->set(options, value);
  } catch (const Error& error) {
    arguments.fail(error.what());
  }
  return true;
}

void figure_command(Session& session, CommandArguments& arguments) {
  const std::string path = path_named(arguments.take());
  if (std::filesystem::path(path).extension().empty())
    arguments.fail("the file comes first, with its extension, as in :figure f.png f");
  static_cast<void>(figure_format_of(path));
  FigureOptions options;
  std::string formulas;
  bool have_ended = false;
  while (!arguments.peek().empty()) {
    if (take_figure_option(arguments, options)) {
      have_ended = !formulas.empty();
      continue;
    }
    formulas += fmt::format("{} ", arguments.take());
    if (have_ended) arguments.fail("put an option's value in quotes if it has spaces");
  }
  const auto parse = [&](std::string_view text) { return arguments.expression_in(session, text); };
  std::vector<Statement> expressions;
  for (const std::string_view item : items_of(formulas)) {
    if (item.empty() && !formulas.empty()) refuse("an expression is missing beside a comma");
    expressions.push_back(parse(item));
  }
  save_figure(session, path, expressions, options, parse);
  if (session.is_interactive) fmt::print("saved {}\n", frontend::printable(path));
}

void option_command(Session& session, CommandArguments& arguments) {
  const std::string_view name = arguments.command;
  const bool is_asked = arguments.peek().empty();
  Options changed = session.options;
  try {
    if (!is_asked) set_option(changed, name, arguments.take());
  } catch (const Error& error) {
    arguments.fail(error.what());
  }
  arguments.require_end();
  if (name == "device") {
    if (const std::optional<Error> error =
            session.engine.check("0", {}, {}, {.device = changed.device}))
      throw Error(*error);
  }
  session.options = changed;
  session.is_seeded = session.is_seeded || (name == "seed" && !is_asked);
  if (is_asked || session.is_interactive) fmt::print("{}\n", setting_of(changed, name));
}

void show_command(Session& session, CommandArguments& arguments) {
  if (std::ranges::count(listing_names(), arguments.peek()) == 0) {
    arguments.take();
    arguments.fail(fmt::format("say what to show: {}", fmt::join(listing_names(), ", ")));
  }
  const Listing listing = parse_listing(arguments.take());
  std::string_view arch;
  if (arguments.peek() == "--arch") {
    arguments.take();
    arch = arguments.take();
    if (arch.empty()) arguments.fail("give a GPU such as sm_90, or a CPU target such as avx512");
  }
  Query(session, arguments.take_expression(session)).prepare().with_job([&](const Job& given) {
    fmt::print("{}", RunningJob(given, {}).show(session.engine, listing, arch));
  });
}

void time_command(Session& session, CommandArguments& arguments) {
  constexpr double kEnoughSeconds = 0.5;
  constexpr std::size_t kMostRuns = 100;
  const Statement expression = arguments.take_expression(session);
  Query query(session, expression);
  const auto [first, device] = [&] {
    const Answer answer = query.run();
    return std::pair(answer.timing, answer.field.device);
  }();
  std::vector runs{first.run};
  for (double spent = first.run; spent < kEnoughSeconds && runs.size() < kMostRuns;) {
    stop_if_interrupted();
    spent += runs.emplace_back(query.run().timing.run);
  }
  std::ranges::sort(runs);
  fmt::print("{} on {}\n", format_timing(first), device.name());
  if (runs.size() > 1) {
    fmt::print("best {}, median {}, of {} runs\n", format_duration(runs.front()),
               format_duration(runs[runs.size() / 2]), runs.size());
  }
  session.last = expression;
}

void quit_command(Session& session, CommandArguments& arguments) {
  arguments.require_end();
  session.has_ended = true;
}

ConsoleCommand command_for_option(std::string_view name) {
  const OptionInfo& option = find_option(name);
  std::string summary(option.summary);
  summary[0] = static_cast<char>(std::tolower(summary[0]));
  return {option.name, fmt::format("[{}]", option.value), summary, option_command, option.words};
}

}  // namespace

std::span<const ConsoleCommand> console_commands() {
  static const std::vector<ConsoleCommand> commands{
      {"help", "[NAME]", "this, or just one command or function", help_command},
      {"vars", "", "list the definitions", vars_command},
      {"clear", "[NAME...]", "forget these definitions, or all", clear_command},
      {"load", "FILE", "read a formula, a script or a .npy array", load_command},
      {"save", "FILE [EXPR]", "write a result to a file, or the definitions to FILE.gj",
       save_command},
      {"plot", "[EXPR|on|off]", "draw a result, or turn automatic pictures on or off",
       plot_command},
      {"figure", "FILE [EXPR]", "draw to .png, .svg or .pdf; :help figure lists the options",
       figure_command},
      command_for_option("device"),
      command_for_option("dtype"),
      command_for_option("precision"),
      command_for_option("overflow"),
      command_for_option("seed"),
      {"show", "WHAT [EXPR]", fmt::format("list one of {}", fmt::join(listing_names(), ", ")),
       show_command, listing_names()},
      {"time", "[EXPR]", "run it several times, and report how long it takes", time_command},
      {"quit", "", "leave, as Ctrl-D does", quit_command},
  };
  return commands;
}

bool is_command(std::string_view line) { return without_spaces(line).starts_with(':'); }

void run_command(Session& session, const SharedEntry& entry) {
  CommandArguments arguments(entry);
  std::string_view name = arguments.take();
  if (name == "exit") name = "quit";
  if (name == "?") name = "help";
  std::vector<std::string_view> names;
  const ConsoleCommand* meant = nullptr;
  for (const ConsoleCommand& command : console_commands()) {
    if (!command.name.starts_with(name)) continue;
    names.push_back(command.name);
    meant = &command;
  }
  if (meant == nullptr) arguments.fail("there is no such command; :help lists them");
  if (names.size() > 1) arguments.fail(fmt::format("this could be :{}", fmt::join(names, ", :")));
  arguments.command = meant->name;
  meant->run(session, arguments);
}

}  // namespace gridjit::console
