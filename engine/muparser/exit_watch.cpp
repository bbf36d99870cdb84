#include "engine/muparser/exit_watch.hpp"

#include <unistd.h>

#include <atomic>
#include <memory>

namespace gridjit::muparser {
namespace {

std::atomic<bool> exit_has_begun = false;

/// It calls its function as it is destroyed.
using Watch = std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)>;

}  // namespace

void watch_this_thread() {
  thread_local const Watch watch(&exit_has_begun, [](std::atomic<bool>* flag) {
    if (::gettid() == ::getpid()) *flag = true;
  });
}

void watch_statics() {
  static const Watch watch(&exit_has_begun, [](std::atomic<bool>* flag) { *flag = true; });
}

bool is_exiting() { return exit_has_begun; }

}  // namespace gridjit::muparser
