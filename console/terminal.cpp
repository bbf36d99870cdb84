#include "terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace gridjit::console {
namespace {

std::string_view environment_text(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

int environment_count(const char* name, int otherwise) {
  const std::string_view text = environment_text(name);
  int count = 0;
  std::from_chars(text.begin(), text.end(), count);
  return count > 0 ? count : otherwise;
}

/// Containers often set no locale, though their terminals speak UTF-8.
bool locale_allows_unicode() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    std::string locale(environment_text(name));
    if (locale.empty()) continue;
    std::ranges::transform(locale, locale.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    return locale.find("utf") != std::string::npos;
  }
  return true;
}

}  // namespace

Terminal terminal_of(int descriptor) {
  Terminal terminal;
  terminal.is_tty = ::isatty(descriptor) == 1;
  terminal.has_colour =
      terminal.is_tty && environment_text("NO_COLOR").empty() && environment_text("TERM") != "dumb";
  const std::string_view depth = environment_text("COLORTERM");
  terminal.has_true_colour = terminal.has_colour && (depth == "truecolor" || depth == "24bit");
  terminal.has_unicode = locale_allows_unicode();
  winsize size{};
  if (terminal.is_tty) ::ioctl(descriptor, TIOCGWINSZ, &size);
  terminal.columns = size.ws_col > 0 ? size.ws_col : environment_count("COLUMNS", terminal.columns);
  terminal.rows = size.ws_row > 0 ? size.ws_row : environment_count("LINES", terminal.rows);
  return terminal;
}

namespace {

std::string time_left(double seconds) {
  const auto count = [](double number) { return std::to_string(std::llround(std::ceil(number))); };
  if (seconds < 100) return count(seconds) + " s left";
  if (seconds < 6000) return count(seconds / 60) + " min left";
  return seconds < 1e7 ? count(seconds / 3600) + " h left" : "";
}

}  // namespace

ProgressBar::~ProgressBar() {
  if (drawn_columns_ > 0) std::fprintf(stderr, "\r%*s\r", drawn_columns_, "");
}

void ProgressBar::update(double share) {
  constexpr int kTextColumns = 18;
  constexpr int kLongestBar = 40;
  const Clock::time_point now = Clock::now();
  if (now < next_) return;
  next_ = now + std::chrono::milliseconds(100);
  const Terminal terminal = terminal_of(STDERR_FILENO);
  constexpr int kEchoColumns = 2;  // A terminal shows Ctrl-C as ^C, which is erased too.
  // Reaching the last column would wrap the line.
  const int length = std::min(terminal.columns - kTextColumns - kEchoColumns - 1, kLongestBar);
  if (!terminal.is_tty || length < 0) return;

  share = std::clamp(share, 0.0, 1.0);
  std::string bar;
  for (int i = 0; i < length; ++i) {
    const bool is_done = i < static_cast<int>(share * length);
    bar += terminal.has_unicode ? (is_done ? "█" : "░") : (is_done ? "#" : ".");
  }
  const double elapsed = std::chrono::duration<double>(now - start_).count();
  const std::string left = share > 0 && share < 1 ? time_left(elapsed * (1 - share) / share) : "";
  std::fprintf(stderr, "\r%s %3d%% %-12s", bar.c_str(), static_cast<int>(share * 100),
               left.c_str());
  drawn_columns_ = length + kTextColumns + kEchoColumns;
}

}  // namespace gridjit::console
