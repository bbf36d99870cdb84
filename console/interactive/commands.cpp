#include "interactive/commands.hpp"

#include <unistd.h>

#include <array>
#include <filesystem>

#include <fmt/format.h>

#include "failure.hpp"
#include "files/output_file.hpp"
#include "files/save.hpp"
#include "interactive/arrays.hpp"
#include "interactive/characters.hpp"
#include "interactive/display.hpp"
#include "interactive/help.hpp"
#include "interactive/interpreter.hpp"
#include "interactive/messages.hpp"
#include "interrupt.hpp"
#include "option_words.hpp"
#include "running_job.hpp"
#include "terminal.hpp"

namespace gridjit::console {

/// What is left of a command's line.
class CommandArguments {
 public:
  explicit CommandArguments(SharedEntry entry)
      : entry_(std::move(entry)), rest_(without_spaces(entry_->text).substr(1)) {}

  /// Up to a space, or a closing quote. Empty at the end of the line and at a comment.
  [[nodiscard]] std::string_view peek() const {
    if (rest_.starts_with('#')) return {};
    if (rest_.starts_with('"') || rest_.starts_with('\''))
      return rest_.substr(0, std::min(rest_.find(rest_[0], 1), rest_.size()) + 1);
    return rest_.substr(0, rest_.find_first_of(" \t"));
  }

  std::string_view take() {
    taken_ = peek();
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
    const std::vector<Statement> statements = find_statements(entry_, offset_of(rest_));
    if (statements.empty() && session.last) return *session.last;
    if (statements.empty()) refuse("nothing has been shown yet, so give an expression");
    if (statements.size() > 1 || statements[0].form != Statement::Form::Expression) {
      throw PlacedError(ErrorKind::Syntax, "a command takes one expression, and no definition",
                        statements[0].place());
    }
    check_syntax(statements[0]);
    return statements[0];
  }

  /// Points at the word that was taken last.
  [[noreturn]] void fail(const std::string& cause) const {
    throw PlacedError(ErrorKind::Argument, cause,
                      {entry_, offset_of(taken_), offset_of(taken_) + taken_.size()});
  }

 private:
  [[nodiscard]] std::size_t offset_of(std::string_view part) const {
    return part.empty() ? entry_->text.size()
                        : static_cast<std::size_t>(part.data() - entry_->text.data());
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
  Workspace changed = arguments.peek().empty() ? Workspace() : session.workspace;
  std::string line = ":clear";
  while (!arguments.peek().empty()) {
    std::string name(arguments.take());
    if (name.ends_with(',')) name.pop_back();
    const bool was_value = changed.remove(name);
    if (!changed.remove(name + "(") && !was_value) arguments.fail("nothing has this name");
    line += " " + name;
  }
  session.workspace = std::move(changed);
  session.journal.push_back(line);
}

void load_command(Session& session, CommandArguments& arguments) {
  const std::string path = path_named(arguments.take());
  if (!arguments.take().empty()) arguments.fail("give one file, in quotes if its name has spaces");
  load_file(session, path);
}

std::string dtype_setting(const Session& session) {
  return std::string(session.dtype ? dtype_name(*session.dtype) : "auto");
}

std::string_view precision_setting(const Session& session) {
  if (!session.precision) return "auto";
  return session.precision == Precision::Single ? "single" : "double";
}

void save_journal(const Session& session, const std::string& path) {
  if (std::ranges::count(session.loaded_formulas,
                         std::filesystem::weakly_canonical(path).string()) > 0)
    refuse("the script would load the formula in {}, so choose another name", in_quotes(path));
  // The commands also keep :load from reading it as one formula.
  std::string script = fmt::format(":dtype {}\n:seed {}\n", dtype_setting(session), session.seed);
  if (session.precision) script += fmt::format(":precision {}\n", precision_setting(session));
  if (session.overflow == Overflow::Wrap) script += ":overflow wrap\n";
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
  if (session.is_interactive) fmt::print("saved {}\n", printable_text(path));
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
    print_note("pictures are drawn only at a terminal; :save FILE.png writes one");
}

void device_command(Session& session, CommandArguments& arguments) {
  const std::string_view name = arguments.take();
  arguments.require_end();
  const Device device = name.empty() ? session.device : Device(name);
  if (const std::optional<Error> error = session.engine.check("0", {}, {}, {.device = device}))
    throw Error(*error);
  session.device = device;
  if (name.empty() || session.is_interactive) fmt::print("device {}\n", device.name());
}

void dtype_command(Session& session, CommandArguments& arguments) {
  const std::string_view name = arguments.take();
  arguments.require_end();
  if (!name.empty())
    session.dtype = name == "auto" ? std::nullopt : std::optional(parse_dtype(name));
  if (name.empty() || session.is_interactive) fmt::print("dtype {}\n", dtype_setting(session));
}

void precision_command(Session& session, CommandArguments& arguments) {
  const std::string_view name = arguments.take();
  if (!name.empty() && name != "auto" && name != "double" && name != "single")
    arguments.fail("the precision is auto, double or single");
  arguments.require_end();
  if (name == "auto") session.precision.reset();
  if (name == "double") session.precision = Precision::Double;
  if (name == "single") session.precision = Precision::Single;
  if (name.empty() || session.is_interactive)
    fmt::print("precision {}\n", precision_setting(session));
}

void overflow_command(Session& session, CommandArguments& arguments) {
  const std::string_view name = arguments.take();
  if (!name.empty() && name != "error" && name != "wrap")
    arguments.fail("overflow is error or wrap");
  arguments.require_end();
  if (!name.empty()) session.overflow = name == "wrap" ? Overflow::Wrap : Overflow::Error;
  if (name.empty() || session.is_interactive)
    fmt::print("overflow {}\n", session.overflow == Overflow::Wrap ? "wrap" : "error");
}

void seed_command(Session& session, CommandArguments& arguments) {
  const std::string_view digits = arguments.take();
  const std::optional<std::uint64_t> seed = digits.empty() ? session.seed : seed_named(digits);
  if (!seed) arguments.fail(kWhatSeedsAre);
  arguments.require_end();
  session.seed = *seed;
  session.is_seeded = session.is_seeded || !digits.empty();
  if (digits.empty() || session.is_interactive) fmt::print("seed {}\n", *seed);
}

void show_command(Session& session, CommandArguments& arguments) {
  const auto listing = listings_by_name().find(std::string(arguments.take()));
  if (listing == listings_by_name().end())
    arguments.fail("say what to show: plan, cuda, ptx, resources, llvm or asm");
  std::string_view arch;
  if (arguments.peek() == "--arch") {
    arguments.take();
    arch = arguments.take();
    if (arch.empty()) arguments.fail("give a GPU such as sm_90, or a CPU target such as avx512");
  }
  Query(session, arguments.take_expression(session)).prepare().with_job([&](const Job& given) {
    const RunningJob job(given, {});
    fmt::print("{}", session.engine.show(listing->second, job.formula, job.axes, job.inputs,
                                         job.options, arch));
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

constexpr auto kConsoleCommands = std::to_array<ConsoleCommand>({
    {"help", "[NAME]", "this, or just one command or function", help_command},
    {"vars", "", "list the definitions", vars_command},
    {"clear", "[NAME...]", "forget these definitions, or all", clear_command},
    {"load", "FILE", "read a formula, a script or a .npy array", load_command},
    {"save", "FILE [EXPR]", "write a result to a file, or the definitions to FILE.gj",
     save_command},
    {"plot", "[EXPR|on|off]", "draw a result, or turn automatic pictures on or off", plot_command},
    {"device", "[DEVICE]", "auto, cpu, cuda or cuda:N", device_command, "auto cpu cuda"},
    {"dtype", "[TYPE]", "auto, float64, float32, complex128, int32, bool and so on", dtype_command,
     "auto float64 float32 complex128 complex64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
     "bool"},
    {"precision", "[WHICH]", "of the arithmetic: auto, double or single", precision_command,
     "auto double single"},
    {"overflow", "[error|wrap]", "whether integers may wrap round", overflow_command, "error wrap"},
    {"seed", "[N]", "choose the numbers of rand and randn", seed_command},
    {"show", "WHAT [EXPR]", "list the plan, cuda, ptx, resources, llvm or asm", show_command,
     "plan cuda ptx resources llvm asm"},
    {"time", "[EXPR]", "run it several times, and report how long it takes", time_command},
    {"quit", "", "leave, as Ctrl-D does", quit_command},
});

}  // namespace

std::span<const ConsoleCommand> console_commands() { return kConsoleCommands; }

bool is_command(std::string_view line) { return without_spaces(line).starts_with(':'); }

void run_command(Session& session, const SharedEntry& entry) {
  CommandArguments arguments(entry);
  std::string_view name = arguments.take();
  if (name == "exit") name = "quit";
  if (name == "?") name = "help";
  std::vector<std::string_view> names;
  const ConsoleCommand* meant = nullptr;
  for (const ConsoleCommand& command : kConsoleCommands) {
    if (!command.name.starts_with(name)) continue;
    names.push_back(command.name);
    meant = &command;
  }
  if (meant == nullptr) arguments.fail("there is no such command; :help lists them");
  if (names.size() > 1) arguments.fail(fmt::format("this could be :{}", fmt::join(names, ", :")));
  meant->run(session, arguments);
}

}  // namespace gridjit::console
