#include "interactive/console.hpp"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <iostream>

#include <gridjit/info.hpp>

#include "failure.hpp"
#include "interactive/interpreter.hpp"
#include "interactive/line_editor.hpp"
#include "interactive/messages.hpp"
#include "interrupt.hpp"

namespace gridjit::console {
namespace {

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

int run_console() {
  Session session{.is_interactive = ::isatty(STDIN_FILENO) == 1};
  return session.is_interactive ? serve_terminal(session) : serve_script(session);
}

}  // namespace gridjit::console
