// Shows how far a long job has come.
#pragma once

#include <chrono>

namespace gridjit::console {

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
