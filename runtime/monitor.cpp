#include "runtime/monitor.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <utility>

#include <gridjit/error.hpp>

namespace gridjit::runtime {
namespace {

constexpr std::int64_t kMillisecondsBetween = 50;

thread_local Monitor* current_monitor = nullptr;

std::int64_t coarse_milliseconds() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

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

}  // namespace gridjit::runtime
