#include "interactive/history_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "failure.hpp"
#include "files/output_file.hpp"

namespace gridjit::console {
namespace {

/// Empty if there is no place for it.
std::filesystem::path history_path() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && state[0] == '/') return std::filesystem::path(state) / "gridjit/history";
  const char* home = std::getenv("HOME");
  if (home == nullptr || home[0] == '\0') return {};
  return std::filesystem::path(home) / ".local/state/gridjit/history";
}

void replace_history(const std::vector<std::string>& lines) try {
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  OutputFile file(history_path());
  file.write(std::as_bytes(std::span(text)));
  file.commit();
} catch (const std::system_error&) {
  return;  // A file that stays long does no harm.
}

}  // namespace

std::vector<std::string> read_history() {
  std::vector<std::string> lines;
  std::ifstream file(history_path());
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  if (lines.size() <= kLinesOfHistory) return lines;
  const bool is_due = lines.size() > 2 * kLinesOfHistory;
  lines.erase(lines.begin(), lines.end() - kLinesOfHistory);
  if (is_due) replace_history(lines);
  return lines;
}

std::string append_to_history(const std::string& line) {
  const std::filesystem::path path = history_path();
  if (path.empty()) return "neither XDG_STATE_HOME nor HOME is set";
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  const std::string text = line + "\n";
  const int file =
      ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  const bool is_written = file >= 0 && ::write(file, text.data(), text.size()) >= 0;
  const int code = errno;
  if (file >= 0) ::close(file);
  if (is_written) return {};
  return fmt::format("cannot write {}: {}", in_quotes(path.string()),
                     std::generic_category().message(code));
}

}  // namespace gridjit::console
