// Lets a host follow a call that takes long, and stop it.
//
// Cancellation is cooperative. Each entry of the API makes a Monitor, which becomes its thread's
// current one, and whatever may take long polls it through `checkpoint`: a pass over a graph, a
// compiler between two functions, a thread between two tiles. The first poll after each 50 ms asks
// the host. Once that has said to stop, every later poll throws, on any of the call's threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace gridjit::runtime {

class Monitor {
 public:
  /// Makes a monitor, or none, this thread's current one while it lives.
  class Scope {
   public:
    explicit Scope(Monitor* monitor);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Monitor* outer_;
  };

  /// The functions must outlive it, and are called on this thread alone. If both are empty, the
  /// thread has no current monitor meanwhile.
  Monitor(const std::function<bool()>& should_stop, const std::function<void(double)>& progress)
      : should_stop_(should_stop),
        progress_(progress),
        scope_(should_stop || progress ? this : nullptr) {}

  static Monitor* current();

  [[nodiscard]] bool reports_progress() const { return progress_ != nullptr; }
  /// The cost of the whole call, in the units of `advance`. No progress is reported before it.
  void expect(double cost) { expected_ = cost; }
  /// Counts `cost` as done, and throws once the host has said to stop. Any thread may call it.
  void advance(double cost);
  /// A poll for code that no exception may pass through. After a yes, `advance` throws.
  [[nodiscard]] bool is_stopped() noexcept;

 private:
  void ask_host() noexcept;

  const std::function<bool()>& should_stop_;
  const std::function<void(double)>& progress_;
  const std::thread::id caller_ = std::this_thread::get_id();
  std::int64_t due_ = 0;
  double expected_ = 0;
  std::atomic<double> done_ = 0;
  std::exception_ptr failure_;  ///< What one of the host's functions threw.
  std::atomic<bool> has_stopped_ = false;
  Scope scope_;
};

/// Throws if this thread's call has been told to stop. It costs a read of the coarse clock.
void checkpoint();
/// The same without throwing: whoever gets a yes cuts their work short, and a later `checkpoint`
/// throws.
[[nodiscard]] bool is_stopped() noexcept;

/// For a lock that is held while compiling. It is recursive, since the holder asks the host, which
/// may call gridjit.
using CompileMutex = std::recursive_timed_mutex;
/// Waits for the lock, but no longer than this thread's own call is wanted.
[[nodiscard]] std::unique_lock<CompileMutex> lock_unless_stopped(CompileMutex& mutex);

/// For a compiler that may go seconds without a poll. If the call can be stopped, `compile` runs on
/// a thread of its own, which a stop leaves behind to end at its next poll. So it must own all that
/// it uses. This thread waits for what it has left behind when it ends, as it does at `exit`.
std::string compile_abandonably(std::function<std::string()> compile);

}  // namespace gridjit::runtime
