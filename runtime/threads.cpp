#include "runtime/threads.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <map>
#include <mutex>

#include <fmt/core.h>
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <gridjit/error.hpp>

#include "runtime/environment.hpp"
#include "runtime/float_mode.hpp"

namespace gridjit::runtime {
namespace {

// A child inherits TBB's bookkeeping but not its workers, and can wait for them for ever.
std::atomic<bool> is_forked_child = false;

[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
}

int threads_from_environment() {
  const std::string text = environment("GRIDJIT_NUM_THREADS");
  int threads = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, threads);
  if (!text.empty() && (error != std::errc() || stop != end || threads < 0)) {
    throw Error(ErrorKind::Argument,
                fmt::format("GRIDJIT_NUM_THREADS is '{}', which is no number of threads", text));
  }
  return threads;
}

/// Arenas are slow to make. These are never destroyed, since TBB may be gone by then.
tbb::task_arena& arena_of(int threads) {
  static std::mutex mutex;
  static auto* const arenas = new std::map<int, tbb::task_arena>;
  const std::lock_guard lock(mutex);
  return arenas->try_emplace(threads, threads).first->second;
}

}  // namespace

int usable_threads(int requested) {
  if (requested == 0) requested = threads_from_environment();
  if (is_forked_child) return 1;
  // Asking TBB for more than its limit would print a warning.
  const auto limit = static_cast<int>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  return std::min(limit, requested > 0 ? requested : tbb::this_task_arena::max_concurrency());
}

void parallel_for(std::int64_t count, int threads,
                  const std::function<void(std::int64_t, std::int64_t)>& work) {
  // Workers keep the mode that their arena captured, which may be the host's.
  const auto task = [&](const tbb::blocked_range<std::int64_t>& part) {
    const DefaultFloatMode mode;
    work(part.begin(), part.end());
  };
  const tbb::blocked_range<std::int64_t> all(0, count);
  if (threads == 1 || count == 1) {
    task(all);
    return;
  }
  // Isolated from the host's task group, whose cancellation would leave points unwritten.
  tbb::task_group_context context(tbb::task_group_context::isolated);
  if (threads == tbb::this_task_arena::max_concurrency()) {
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(all, task, context); });
  } else {
    arena_of(threads).execute([&] { tbb::parallel_for(all, task, context); });
  }
}

}  // namespace gridjit::runtime
