// A call of the engine, kept so that it can be drawn or saved, and how Ctrl-C stops it.
#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <vector>

#include "engine/api/parsed_call.hpp"

namespace gridjit::console {

using Job = api::ParsedCall;

/// A job whose arrays are on the GPU if one is asked for, and which stops at Ctrl-C.
class RunningJob : public Job {
 public:
  /// `progress` serves on a terminal, unless the job has its own.
  RunningJob(const Job& job, const std::function<void(double)>& progress);

 private:
  std::vector<Array> outs_;  ///< Owns the copies that `options.out` refers to.
};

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
