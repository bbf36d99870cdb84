#include "terminal.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <charconv>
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

}  // namespace gridjit::console
