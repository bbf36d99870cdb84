#include "runtime/monitor.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <future>
#include <utility>
#include <vector>

#include <gridjit/error.hpp>

#include "runtime/host_memory.hpp"

namespace gridjit::runtime {
namespace {

constexpr std::int64_t kMillisecondsBetween = 50;

thread_local Monitor* current_monitor = nullptr;

std::int64_t coarse_milliseconds() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

/// Compiles that this thread has abandoned. They need their libraries' static objects, which `exit`
/// destroys only after those of its thread.
class Abandoned {
 public:
  Abandoned() = default;
  ~Abandoned() {
    // The child of a fork has none of their threads.
    for (const auto& [process, result] : compiles_) {
      if (process == ::getpid()) result.wait();
    }
  }
  Abandoned(const Abandoned&) = delete;
  Abandoned& operator=(const Abandoned&) = delete;

  void add(std::future<std::string> result) {
    std::erase_if(compiles_, [](const auto& each) {
      return each.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
    compiles_.emplace_back(::getpid(), std::move(result));
  }

 private:
  std::vector<std::pair<pid_t, std::future<std::string>>> compiles_;
};

}  // namespace

Monitor::Scope::Scope(Monitor* monitor) : outer_(std::exchange(current_monitor, monitor)) {}

Monitor::Scope::~Scope() { current_monitor = outer_; }

Monitor* Monitor::current() { return current_monitor; }

void Monitor::ask_host() noexcept {
  const Scope unwatched(nullptr);  // The host may call gridjit, which must not ask it again.
  try {
    // Slabs can repeat work that was expected once, and 1 is for the end alone.
    if (progress_ && expected_ > 0) progress_(std::min(done_ / expected_, 0.999));
    has_stopped_ = should_stop_ && should_stop_();
  } catch (...) {
    failure_ = std::current_exception();
    has_stopped_ = true;
  }
}

bool Monitor::is_stopped() noexcept {
  if (!has_stopped_ && std::this_thread::get_id() == caller_) {
    const std::int64_t now = coarse_milliseconds();
    if (now < due_) return false;
    if (due_ != 0) ask_host();
    due_ = now + kMillisecondsBetween;
  }
  return has_stopped_;
}

void Monitor::advance(double cost) {
  if (progress_ && cost > 0) done_ += cost;
  if (!is_stopped()) return;
  if (failure_) std::rethrow_exception(failure_);
  throw Error(ErrorKind::Cancelled, "the call was stopped before its results were complete");
}

void checkpoint() {
  if (current_monitor != nullptr) current_monitor->advance(0);
}

bool is_stopped() noexcept { return current_monitor != nullptr && current_monitor->is_stopped(); }

std::unique_lock<CompileMutex> lock_unless_stopped(CompileMutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  while (!lock && !lock.try_lock_for(std::chrono::milliseconds(kMillisecondsBetween))) checkpoint();
  return lock;
}

std::string compile_abandonably(std::function<std::string()> compile) {
  // Under a cap on memory, a thread's stack and heap might take what the compiler needs.
  constexpr std::size_t kAmpleBytes = std::size_t{1} << 30U;
  if (current_monitor == nullptr || !has_room_for(kAmpleBytes)) return compile();
  struct Shared {
    std::function<std::string()> compile;
    std::atomic<bool> is_abandoned = false;
  };
  const auto shared = std::make_shared<Shared>();
  shared->compile = std::move(compile);
  std::packaged_task<std::string()> task([shared] {
    const std::function<bool()> should_stop = [&] { return shared->is_abandoned.load(); };
    const std::function<void(double)> no_progress;
    Monitor own(should_stop, no_progress);
    return std::exchange(shared->compile, {})();
  });
  std::future<std::string> result = task.get_future();
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error&) {
    return shared->compile();
  }
  while (result.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
    if (!is_stopped()) continue;
    shared->is_abandoned = true;
    static thread_local Abandoned abandoned;
    abandoned.add(std::exchange(result, {}));
    checkpoint();
  }
  return result.get();
}

}  // namespace gridjit::runtime
