#include "runtime/threads.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <gridjit/error.hpp>

#include "runtime/control_groups.hpp"
#include "runtime/environment.hpp"
#include "runtime/float_mode.hpp"
#include "runtime/host_memory.hpp"
#include "runtime/monitor.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the sanitizer's own.
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_acquire(void*);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __tsan_release(void*);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace gridjit::runtime {
namespace {

// A child inherits TBB's bookkeeping but not its workers, and can wait for them for ever.
std::atomic<bool> is_forked_child = false;

[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
}

std::optional<int> thread_count(std::string_view text) {
  int threads = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), threads);
  if (error != std::errc() || stop != text.end() || threads < 0) return std::nullopt;
  return threads;
}

int threads_from_environment() {
  const std::string text = environment("GRIDJIT_NUM_THREADS");
  if (const std::optional<int> threads = text.empty() ? 0 : thread_count(text)) return *threads;
  throw Error(ErrorKind::Argument,
              fmt::format("GRIDJIT_NUM_THREADS is '{}', which is no number of threads", text));
}

/// Its first number is for the outermost parallel region. The variable is OpenMP's, so what does
/// not read as a number of threads is left for OpenMP to complain of.
int threads_for_openmp() {
  const std::string list = environment("OMP_NUM_THREADS");
  std::string_view first = std::string_view(list).substr(0, list.find(','));
  first.remove_prefix(std::min(first.find_first_not_of(" \t"), first.size()));
  return thread_count(first.substr(0, first.find_last_not_of(" \t") + 1)).value_or(0);
}

/// TBB heeds the affinity mask, and an arena that the host calls from, but not always a quota.
int threads_of_process() {
  // Reading it takes longer than many a parallel call.
  static const std::optional<std::uint64_t> quota = cpus_in_control_groups();
  const int cpus = tbb::this_task_arena::max_concurrency();
  return quota && std::cmp_less(*quota, cpus) ? static_cast<int>(*quota) : cpus;
}

/// As many of `wanted` as the process has memory to start. TBB's workers start each other, and end
/// the process if they cannot.
int affordable(int wanted) {
  static std::atomic<int> granted = 1;
  // Besides its stack, each thread gets a heap of this size from glibc.
  constexpr std::size_t kHeapBytes = std::size_t{64} << 20U;
  int known = granted;
  if (wanted <= known) return wanted;
  const std::size_t each =
      kHeapBytes + tbb::global_control::active_value(tbb::global_control::thread_stack_size);
  int more = wanted - known;
  while (more > 0 && !has_room_for(static_cast<std::size_t>(more) * each)) more /= 2;
  const int threads = known + more;
  granted.compare_exchange_strong(known, threads);
  return threads;
}

/// Arenas are slow to make. These are never destroyed, since TBB may be gone by then.
tbb::task_arena& arena_of(int threads) {
  static std::mutex mutex;
  static auto* const arenas = new std::map<int, tbb::task_arena>;
  const std::lock_guard lock(mutex);
  return arenas->try_emplace(threads, threads).first->second;
}

/// Tells ThreadSanitizer, at its start and its end, of an ordering that TBB makes out of its sight.
class Handover {
 public:
  explicit Handover(void* shared) : shared_(shared) { tell(); }
  ~Handover() { tell(); }
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;

 private:
  void tell() const {
    if (__tsan_acquire == nullptr) return;
    __tsan_acquire(shared_);
    __tsan_release(shared_);
  }

  void* shared_;
};

/// Threads take ever smaller parts until none is left. Unlike in tbb::parallel_for, the calling
/// thread stays awake to the end.
class Sharing {
 public:
  Sharing(std::int64_t count, int threads, const Part& work)
      : count_(count),
        threads_(static_cast<int>(std::min<std::int64_t>(threads, count))),
        work_(work) {}

  void run() {
    // Isolated from the host's task group, whose cancellation would leave points unwritten.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::task_group helpers(context);
    const Handover handover(this);
    try {
      for (int i = 1; i < threads_; ++i) {
        helpers.run([this] {
          const Handover own(this);
          take_parts();
        });
      }
      take_parts();
      for (int spins = 0; monitor_ != nullptr && done_ < count_ && !has_failed_; ++spins) {
        monitor_->advance(0);
        if (spins < 10000) {
          std::this_thread::yield();
        } else {
          std::this_thread::sleep_for(std::chrono::microseconds(100));
        }
      }
    } catch (...) {
      has_failed_ = true;
      helpers.wait();
      throw;
    }
    helpers.wait();
  }

 private:
  void take_parts() {
    // Workers keep the mode that their arena captured, which may be the host's.
    const DefaultFloatMode mode;
    const Monitor::Scope watched(monitor_);
    for (std::int64_t begin = next_; begin < count_ && !has_failed_;) {
      const std::int64_t size = (count_ - begin - 1) / (std::int64_t{4} * threads_) + 1;
      if (!next_.compare_exchange_weak(begin, begin + size)) continue;
      try {
        work_(begin, begin + size);
      } catch (...) {
        has_failed_ = true;
        throw;
      }
      done_ += size;
      begin = next_;
    }
  }

  const std::int64_t count_;
  const int threads_;
  const Part& work_;
  Monitor* const monitor_ = Monitor::current();
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::int64_t> done_ = 0;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace

int requested_threads(int option) { return option == 0 ? threads_from_environment() : option; }

int usable_threads(int option) {
  int threads = requested_threads(option);
  if (is_forked_child) return 1;
  if (threads == 0) threads = threads_for_openmp();
  if (threads == 0) threads = threads_of_process();
  // Asking TBB for more than its limit would print a warning.
  const auto limit = static_cast<int>(
      tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism));
  return std::min(limit, threads);
}

void parallel_for(std::int64_t count, int threads, const Part& work) {
  threads = count == 1 ? 1 : affordable(threads);
  if (threads == 1) {
    const DefaultFloatMode mode;
    work(0, count);
    return;
  }
  Sharing sharing(count, threads, work);
  if (threads == tbb::this_task_arena::max_concurrency()) {
    tbb::this_task_arena::isolate([&] { sharing.run(); });
  } else {
    arena_of(threads).execute([&] { sharing.run(); });
  }
}

}  // namespace gridjit::runtime
