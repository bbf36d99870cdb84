#include "process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "backend.hpp"

namespace support {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

int wait_for(pid_t child) {
  int status = 0;
  if (::waitpid(child, &status, 0) != child) throw std::runtime_error("a child process is lost");
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

}  // namespace

Outcome run_gridjit(std::vector<std::string> arguments, std::vector<std::string> settings) {
  const std::string program = program_folder() / "gridjit";
  if (emulator().empty()) return run_program(program, std::move(arguments), std::move(settings));
  arguments.insert(arguments.begin(), program);
  return run_program(emulator(), std::move(arguments), std::move(settings));
}

Outcome run_program(const std::string& program, std::vector<std::string> arguments,
                    std::vector<std::string> settings) {
  const TemporaryFolder folder;
  arguments.insert(arguments.begin(), program);
  // Of two settings of a name, getenv finds the first, but qemu keeps the last.
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view own(*inherited);
    const std::string_view name = own.substr(0, own.find('=') + 1);
    if (std::ranges::none_of(settings, [&](const std::string& s) { return s.starts_with(name); }))
      settings.emplace_back(own);
  }
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, 0, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, 1, (folder / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  ::posix_spawn_file_actions_addopen(&files, 2, (folder / "err").c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int failure = ::posix_spawnp(&child, arguments[0].c_str(), &files, nullptr,
                                     pointers_to(arguments).data(), pointers_to(settings).data());
  ::posix_spawn_file_actions_destroy(&files);
  if (failure != 0) throw std::runtime_error("cannot start " + arguments[0]);
  return {wait_for(child), read_file(folder / "out"), read_file(folder / "err")};
}

Child::Child(const std::function<bool()>& work) : process_(::fork()) {
  if (process_ < 0) throw std::runtime_error("cannot fork");
  if (process_ != 0) return;
  // Catch's handlers would report from the child as well.
  for (const int signal : {SIGSEGV, SIGABRT}) std::signal(signal, SIG_DFL);
  ::alarm(600);
  try {
    std::_Exit(work() ? 0 : 1);
  } catch (...) {
    std::_Exit(2);
  }
}

int Child::wait() const { return wait_for(process_); }

std::size_t count_files(const std::string& folder) {
  return static_cast<std::size_t>(
      std::ranges::distance(std::filesystem::directory_iterator(folder)));
}

std::string read_file(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path).rdbuf();
  return contents.str();
}

void write_file(const std::string& path, const std::string& contents) {
  if (!(std::ofstream(path) << contents)) throw std::runtime_error("cannot write " + path);
}

}  // namespace support
