#include "interactive/line_editor.hpp"

#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <cstddef>
#include <cstdlib>
#include <cwchar>
#include <filesystem>
#include <fstream>
#include <new>
#include <string>
#include <vector>

#include "failure.hpp"
#include "files/output_file.hpp"
#include "frontend/unicode.hpp"
#include "interactive/messages.hpp"
#include "job.hpp"
#include "terminal.hpp"

namespace gridjit::console {
namespace {

constexpr std::size_t kLinesOfHistory = 2000;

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

/// The latest lines of gridjit/history under $XDG_STATE_HOME, or else ~/.local/state.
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

/// It appends, so that consoles at work together lose none of each other's lines. It returns why
/// it could not, or nothing.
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

EditLine* open_editor(std::FILE* screen) {
  // Only LC_CTYPE, so that numbers keep their point. In the C locale, libedit would drop the
  // letters of a Unicode name without a word.
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(::nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("gridjit", stdin, screen, stderr);
}

/// What all the words start with, in whole characters.
std::string common_start(const std::vector<std::string>& sorted) {
  const std::string& first = sorted.front();
  std::size_t end = 0;
  while (end < first.size() &&
         sorted.back().starts_with(first.substr(0, end + frontend::decode(first, end).bytes)))
    end += frontend::decode(first, end).bytes;
  return first.substr(0, end);
}

std::string in_columns(const std::vector<std::string>& words, int columns) {
  std::size_t width = 0;
  for (const std::string& word : words) width = std::max(width, frontend::display_width(word) + 2);
  const std::size_t across = std::max<std::size_t>(static_cast<std::size_t>(columns) / width, 1);
  std::string text;
  for (std::size_t w = 0; w < words.size(); ++w) {
    const bool ends_row = (w + 1) % across == 0 || w + 1 == words.size();
    text +=
        words[w] + (ends_row ? "\n" : std::string(width - frontend::display_width(words[w]), ' '));
  }
  return text;
}

}  // namespace

LineEditor::LineEditor(Completer completer)
    : completer_(std::move(completer)),
      screen_(::isatty(STDOUT_FILENO) == 1 ? stdout : stderr),
      editor_(open_editor(screen_), el_end) {
  if (!editor_ || !history_) throw std::bad_alloc();
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, static_cast<int>(kLinesOfHistory));
  for (const std::string& line : read_history())
    history(history_.get(), &event, H_ENTER, line.c_str());

  EditLine* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_HIST, history, history_.get());
  el_set(editor, EL_PROMPT, +[](EditLine* own) { return owner_of(own).prompt_.data(); });
  el_set(
      editor, EL_GETCFN, +[](EditLine* own, wchar_t* key) { return owner_of(own).read_key(*key); });
  el_set(
      editor, EL_ADDFN, "complete", "Complete a name",
      +[](EditLine* own, int) { return owner_of(own).complete(); });
  for (const auto& [key, action] : {std::pair("^I", "complete"),
                                    {"^R", "em-inc-search-prev"},
                                    {"^W", "ed-delete-prev-word"},
                                    {"\\e[3~", "ed-delete-next-char"},
                                    {"\\e[1~", "ed-move-to-beg"},
                                    {"\\e[4~", "ed-move-to-end"},
                                    {"\\e[1;5C", "em-next-word"},
                                    {"\\e[1;5D", "ed-prev-word"}})
    el_set(editor, EL_BIND, key, action, nullptr);
  el_source(editor, nullptr);
}

LineEditor& LineEditor::owner_of(EditLine* editor) {
  void* owner = nullptr;
  el_get(editor, EL_CLIENTDATA, &owner);
  return *static_cast<LineEditor*>(owner);
}

std::optional<std::string> LineEditor::read(std::string prompt) {
  prompt_ = std::move(prompt);
  // Otherwise the terminal echoes what is typed just as the prompt appears.
  el_set(editor_.get(), EL_PREP_TERM, 1);
  int count = 0;
  const char* line = el_gets(editor_.get(), &count);
  if (line == nullptr || is_interrupted()) {
    std::fputs("\n", screen_);
    std::fflush(screen_);
    stop_if_interrupted();
    return std::nullopt;
  }
  const std::string_view text = line;
  return std::string(text.substr(0, text.find_last_not_of("\r\n") + 1));
}

void LineEditor::remember(const std::string& line) {
  if (line.empty() || line == latest_) return;
  latest_ = line;
  HistEvent event;
  history(history_.get(), &event, H_ENTER, line.c_str());
  const std::string problem = keeps_file_ ? append_to_history(line) : "";
  if (problem.empty()) return;
  keeps_file_ = false;
  print_note("the history will not be kept: " + problem);
}

/// It looks up now and then, since a signal may come just before the wait, or to another thread.
bool LineEditor::wait_for_key() {
  constexpr int kMilliseconds = 100;
  termios editing{};
  ::tcgetattr(STDIN_FILENO, &editing);
  int columns = terminal_of(STDIN_FILENO).columns;
  for (pollfd input{STDIN_FILENO, POLLIN, 0}; !is_interrupted();) {
    const int ready = ::poll(&input, 1, kMilliseconds);
    if (ready < 0 && errno != EINTR) return false;
    // After Ctrl-Z and fg, the terminal is as the shell has left it.
    termios now{};
    if (::tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag != editing.c_lflag) {
      ::tcsetattr(STDIN_FILENO, TCSANOW, &editing);
      el_set(editor_.get(), EL_REFRESH);
    }
    if (const int width = terminal_of(STDIN_FILENO).columns; std::exchange(columns, width) != width)
      el_resize(editor_.get());
    if (ready > 0) return !is_interrupted();
  }
  return false;
}

int LineEditor::read_key(wchar_t& key) {
  constexpr auto kIncomplete = static_cast<std::size_t>(-2);
  constexpr auto kInvalid = static_cast<std::size_t>(-1);
  std::mbstate_t state{};
  while (wait_for_key()) {
    char byte = 0;
    const ssize_t count = ::read(STDIN_FILENO, &byte, 1);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    const std::size_t length = std::mbrtowc(&key, &byte, 1, &state);
    // Dropping it could leave another formula that is valid.
    if (length == kInvalid) key = L'\uFFFD';
    if (length != kIncomplete) return 1;
  }
  return 0;
}

unsigned char LineEditor::complete() try {
  const LineInfo& line = *el_line(editor_.get());
  const auto [typed, words] = completer_({line.buffer, line.cursor});
  // With nothing to complete it is a space, as in pasted text.
  if (words.empty())
    return typed.empty() && el_insertstr(editor_.get(), " ") == 0 ? CC_REFRESH : CC_REFRESH_BEEP;
  if (const std::string start = common_start(words); start.size() > typed.size()) {
    el_insertstr(editor_.get(), start.substr(typed.size()).c_str());
    return CC_REFRESH;
  }
  if (words.size() == 1) return CC_NORM;
  std::fprintf(screen_, "\n%s", in_columns(words, terminal_of(STDIN_FILENO).columns).c_str());
  return CC_REDISPLAY;
} catch (const std::exception&) {
  return CC_REFRESH_BEEP;  // No exception may pass through libedit.
}

}  // namespace gridjit::console
