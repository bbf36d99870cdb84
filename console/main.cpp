// The gridjit program.
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <new>

#include "command_line.hpp"
#include "commands.hpp"
#include "failure.hpp"
#include "files/mapped_file.hpp"
#include "interactive/console.hpp"
#include "reports.hpp"

namespace gridjit::console {
namespace {

void serve(const Request& request) try {
  const Engine engine;
  switch (request.command) {
    case Request::Command::Eval: evaluate(engine, request); break;
    case Request::Command::Show: show(engine, request); break;
    case Request::Command::Info: print_info(engine); break;
    case Request::Command::Functions: print_functions(); break;
    case Request::Command::CacheClear: engine.clear_cache(); [[fallthrough]];
    case Request::Command::CacheUsage: print_cache(engine); break;
  }
} catch (...) {
  require_inputs_unchanged();  // That is then the cause, whatever the changed bytes led to.
  throw;
}

int report(const char* message, int status) {
  std::fprintf(stderr, "gridjit: %s\n", message);
  return status;
}

}  // namespace
}  // namespace gridjit::console

int main(int argc, char** argv) {
  namespace console = gridjit::console;
  std::signal(SIGXFSZ, SIG_IGN);  // So that a file size limit gets a message, like a full disk.
  try {
    if (argc < 2) return console::run_console();
    if (const auto request = console::read_command_line({argv + 1, argv + argc}))
      console::serve(*request);
    if (std::fflush(stdout) != 0) console::fail_on_file("write", "the standard output", errno);
    return 0;
  } catch (const gridjit::Error& error) {
    // A shell ends a loop or a script only if the program dies of the signal.
    if (error.kind() == gridjit::ErrorKind::Cancelled) std::raise(SIGINT);
    return console::report(error.what(), console::exit_status(error));
  } catch (const std::bad_alloc&) {
    return console::report("there is not enough memory", console::kFailedJob);
  } catch (const std::exception& error) {
    return console::report(error.what(), console::kFailedJob);
  }
}
