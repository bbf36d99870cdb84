#include "kernel.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <numeric>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include <boost/context/fiber.hpp>

#include "fenced.hpp"

namespace stand_in {

struct Thread {
  unsigned thread;
  unsigned block;
  void* shared;
  void (*barrier)();
  unsigned long long (*shuffle)(unsigned long long, unsigned);
};

namespace {

namespace context = boost::context;

constexpr unsigned kWarp = 32;

/// The order in which the blocks, warps or threads of one launch take their turns.
class Turns {
 public:
  Turns() {
    static unsigned launches = 0;
    const char* text = std::getenv("STAND_IN_SEED");
    const unsigned long seed = text == nullptr ? 0 : std::stoul(text);
    if (seed == 0) return;
    std::seed_seq seeds{seed, static_cast<unsigned long>(launches++)};
    random_.emplace(seeds);
  }

  /// The numbers below `count`. `descends` says how they go if they are not shuffled.
  std::vector<unsigned> of(unsigned count, bool descends = false) {
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0U);
    if (descends) std::ranges::reverse(order);
    if (random_) std::ranges::shuffle(order, *random_);
    return order;
  }

 private:
  std::optional<std::minstd_rand> random_;
};

/// Hands out one stack for each thread number, and keeps it.
struct KeptStack {
  unsigned thread;

  [[nodiscard]] context::stack_context allocate() const {
    static auto* const stacks = new std::deque<Fenced>;
    while (stacks->size() <= thread) stacks->emplace_back(std::size_t{256} << 10U, 16).open();
    const Fenced& stack = (*stacks)[thread];
    return {stack.size(), stack.data() + stack.size()};
  }
  static void deallocate(context::stack_context& /*stack*/) {}
};

struct Fiber {
  enum class Phase : std::uint8_t { Ready, AtShuffle, AtBarrier, Done };

  context::fiber other_side;  ///< The thread while it waits, and the scheduler while it runs.
  Phase state = Phase::Ready;
  unsigned long long value = 0;
  unsigned from_lane = 0;
};

using Phase = Fiber::Phase;

Fiber* running = nullptr;

void wait_as(Phase state) {
  Fiber& self = *running;
  self.state = state;
  self.other_side = std::move(self.other_side).resume();
}

void barrier() { wait_as(Phase::AtBarrier); }

unsigned long long shuffle(unsigned long long value, unsigned from_lane) {
  Fiber& self = *running;
  self.value = value;
  self.from_lane = from_lane;
  wait_as(Phase::AtShuffle);
  return self.value;
}

/// Runs the warp up to its next barrier or its end.
void run_warp(std::span<Fiber> warp, unsigned first, Thread& thread, Turns& turns) {
  while (true) {
    for (const unsigned lane : turns.of(static_cast<unsigned>(warp.size()))) {
      thread.thread = first + lane;
      running = &warp[lane];
      warp[lane].other_side = std::move(warp[lane].other_side).resume();
    }
    const auto shuffling = std::ranges::count(warp, Phase::AtShuffle, &Fiber::state);
    if (shuffling == 0) return;
    if (shuffling != kWarp) condemn("a shuffle that not all of its warp reaches");
    std::array<unsigned long long, kWarp> offered{};
    std::ranges::transform(warp, offered.begin(), &Fiber::value);
    for (Fiber& fiber : warp) fiber.value = offered.at(fiber.from_lane);
  }
}

void run_in_fibers(unsigned threads, Thread& thread, Turns& turns,
                   const std::function<void()>& body) {
  std::vector<Fiber> fibers(threads);
  for (unsigned t = 0; t < threads; ++t) {
    Fiber& self = fibers[t];
    self.other_side =
        context::fiber(std::allocator_arg, KeptStack{t}, [&](context::fiber&& scheduler) {
          self.other_side = std::move(scheduler);
          body();
          self.state = Phase::Done;
          return std::move(self.other_side);
        });
  }
  const unsigned warps = (threads + kWarp - 1) / kWarp;
  while (true) {
    for (const unsigned warp : turns.of(warps, thread.block % 2 == 0)) {
      const unsigned first = kWarp * warp;
      run_warp(std::span(fibers).subspan(first, std::min(kWarp, threads - first)), first, thread,
               turns);
    }
    const auto done = std::ranges::count(fibers, Phase::Done, &Fiber::state);
    if (done == threads) return;
    if (done != 0) condemn("a barrier that not all of its block reaches");
  }
}

}  // namespace

Kernel::Kernel(const HostBuild& build)
    : library_(::dlopen(build.library.c_str(), RTLD_NOW | RTLD_LOCAL)),
      synchronises_(build.synchronises) {
  if (library_ == nullptr) condemn(::dlerror());
  entry_ = reinterpret_cast<void (*)(const void*)>(::dlsym(library_, "stand_in_entry"));
  current_ = static_cast<Thread**>(::dlsym(library_, "stand_in_thread"));
  parameter_bytes_ =
      *static_cast<const std::size_t*>(::dlsym(library_, "stand_in_parameter_bytes"));
}

Kernel::~Kernel() { ::dlclose(library_); }

void Kernel::run(unsigned blocks, unsigned threads, std::size_t shared_bytes,
                 const void* parameter) const {
  const Fenced shared(shared_bytes, 8);
  shared.open();
  Thread thread{0, 0, shared.data(), barrier, shuffle};
  *current_ = &thread;
  Turns turns;
  for (const unsigned block : turns.of(blocks)) {
    thread.block = block;
    std::memset(shared.data(), 0xFF, shared_bytes);
    if (synchronises_) {
      run_in_fibers(threads, thread, turns, [&] { entry_(parameter); });
    } else {
      for (const unsigned number : turns.of(threads, true)) {
        thread.thread = number;
        entry_(parameter);
      }
    }
  }
  *current_ = nullptr;
  shared.close();
}

}  // namespace stand_in
