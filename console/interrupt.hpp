// Ctrl-C as a request to stop.
#pragma once

#include <atomic>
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

/// Atomic, since any thread may be the one to get the signal.
inline std::atomic<bool> interrupt_flag = false;

inline bool is_interrupted() { return interrupt_flag; }

[[noreturn]] void throw_interrupted();

/// Throws an Error of the kind Cancelled if the flag is set.
/// It is cheap enough to call for each element of an array.
inline void stop_if_interrupted() {
  if (is_interrupted()) throw_interrupted();
}

}  // namespace gridjit::console
