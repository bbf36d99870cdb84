// Ctrl-C as a request to stop.
#pragma once

#include <csignal>

namespace gridjit::console {

/// While it lives, SIGINT only sets a flag, which it clears at the start.
class InterruptScope {
 public:
  InterruptScope();
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;

 private:
  struct sigaction earlier_{};
};

bool is_interrupted();

/// Throws an Error of the kind Cancelled if the flag is set.
void stop_if_interrupted();

}  // namespace gridjit::console
