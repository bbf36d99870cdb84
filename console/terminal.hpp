// What an output can show.
#pragma once

namespace gridjit::console {

struct Terminal {
  bool is_tty = false;
  bool has_colour = false;
  int columns = 80;
  int rows = 24;
  bool has_true_colour = false;  ///< Otherwise it has xterm's 256 colours.
  bool has_unicode = true;
};

/// It heeds NO_COLOR, TERM, COLORTERM and the locale, and for a file or a pipe COLUMNS and LINES.
Terminal terminal_of(int descriptor);

}  // namespace gridjit::console
