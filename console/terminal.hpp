// What an output can show, and a bar on it for how far a long job has come.
#pragma once

#include <chrono>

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

/// It appears on the standard error, if that is a terminal, once the job has lasted a moment.
class ProgressBar {
 public:
  ProgressBar() = default;
  /// Erases it.
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// `share` runs from 0 to 1.
  void update(double share);

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_ + std::chrono::milliseconds(400);
  int drawn_columns_ = 0;
};

}  // namespace gridjit::console
