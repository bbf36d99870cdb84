// Lets a host stop a call that takes long.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <thread>

namespace gridjit::runtime {

class Interruption {
 public:
  /// `should_stop` must outlive it, and is called on this thread alone.
  explicit Interruption(const std::function<bool()>& should_stop) : should_stop_(should_stop) {}

  /// Throws once the host has said to stop. It is cheap, and any thread may call it.
  void check();

 private:
  const std::function<bool()>& should_stop_;
  const std::thread::id caller_ = std::this_thread::get_id();
  std::int64_t due_ = 0;
  std::exception_ptr failure_;  ///< What `should_stop` threw.
  std::atomic<bool> has_stopped_ = false;
};

}  // namespace gridjit::runtime
