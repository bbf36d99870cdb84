#include "interactive/help.hpp"

#include <set>

#include <fmt/format.h>

#include "interactive/commands.hpp"
#include "interactive/session_evaluator.hpp"
#include "reports.hpp"
#include "summary.hpp"

namespace gridjit::console {
namespace {

constexpr std::string_view kConsoleExamples = R"(Lines
  x, y = -3..3:512      axes; also linspace, cells, periodic, geomspace, range
  k = 8                 a definition; change it, and all that uses it follows
  f = sin(k*hypot(x,y)) a field, over the axes that it uses
  bump(s) = exp(-s^2)   a function
  u = @u.npy            an array from a file
  v[i] = u[i+1] - u[i]  index notation
  integrate(f^2)        an expression, which is shown

Without EXPR, a command takes the expression shown last. Tab completes a name,
an open bracket continues a line, and Ctrl-C stops a job.
)";

void print_command_row(const ConsoleCommand& command) {
  fmt::print("{:<22}{}\n", fmt::format(":{} {}", command.name, command.parameters),
             command.summary);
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

}  // namespace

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

bool print_help_on(std::string_view topic) {
  bool is_found = false;
  for (const ConsoleCommand& command : console_commands()) {
    if (command.name != topic.substr(topic.starts_with(':') ? 1 : 0)) continue;
    print_command_row(command);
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

}  // namespace gridjit::console
