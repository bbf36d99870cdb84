// Lets a host follow a call that takes long, and stop it.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <thread>

namespace gridjit::runtime {

class Monitor {
 public:
  /// Either function may be empty. They must outlive it, and are called on this thread alone.
  Monitor(const std::function<bool()>& should_stop, const std::function<void(double)>& progress)
      : should_stop_(should_stop), progress_(progress) {}

  [[nodiscard]] bool reports_progress() const { return progress_ != nullptr; }
  /// The cost of the whole call, in the units of `advance`.
  void expect(double cost) { expected_ = cost; }
  /// Counts `cost` as done, and throws once the host has said to stop. It is cheap, and any thread
  /// may call it.
  void advance(double cost);

 private:
  void ask_host();

  const std::function<bool()>& should_stop_;
  const std::function<void(double)>& progress_;
  const std::thread::id caller_ = std::this_thread::get_id();
  std::int64_t due_ = 0;
  double expected_ = 1;
  std::atomic<double> done_ = 0;
  std::exception_ptr failure_;  ///< What one of the host's functions threw.
  std::atomic<bool> has_stopped_ = false;
};

}  // namespace gridjit::runtime
