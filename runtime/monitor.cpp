#include "runtime/monitor.hpp"

#include <algorithm>
#include <ctime>

#include <gridjit/error.hpp>

namespace gridjit::runtime {
namespace {

constexpr std::int64_t kMillisecondsBetween = 50;

std::int64_t coarse_milliseconds() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace

void Monitor::ask_host() {
  try {
    // Slabs can repeat work that was expected once, and 1 is for the end alone.
    if (progress_) progress_(std::min(done_ / expected_, 0.999));
    has_stopped_ = should_stop_ && should_stop_();
  } catch (...) {
    failure_ = std::current_exception();
    has_stopped_ = true;
  }
}

void Monitor::advance(double cost) {
  if (progress_ && cost > 0) done_ += cost;
  if (!has_stopped_ && std::this_thread::get_id() == caller_) {
    const std::int64_t now = coarse_milliseconds();
    if (due_ != 0 && now < due_) return;
    if (due_ != 0) ask_host();
    due_ = now + kMillisecondsBetween;
  }
  if (!has_stopped_) return;
  if (failure_) std::rethrow_exception(failure_);
  throw Error(ErrorKind::Cancelled, "the call was stopped, with its results partly written");
}

}  // namespace gridjit::runtime
