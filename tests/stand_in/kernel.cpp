#include "kernel.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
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
void run_warp(std::span<Fiber> warp, unsigned first, Thread& thread) {
  while (true) {
    for (unsigned lane = 0; lane < warp.size(); ++lane) {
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

void run_in_fibers(unsigned threads, Thread& thread, const std::function<void()>& body) {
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
    // Blocks take their warps in opposite orders, so a missing barrier shows either way.
    for (unsigned i = 0; i < warps; ++i) {
      const unsigned first = kWarp * (thread.block % 2 == 0 ? warps - 1 - i : i);
      run_warp(std::span(fibers).subspan(first, std::min(kWarp, threads - first)), first, thread);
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
  for (thread.block = 0; thread.block < blocks; ++thread.block) {
    std::memset(shared.data(), 0xFF, shared_bytes);
    if (synchronises_) {
      run_in_fibers(threads, thread, [&] { entry_(parameter); });
    } else {
      for (thread.thread = threads; thread.thread-- > 0;) entry_(parameter);
    }
  }
  *current_ = nullptr;
  shared.close();
}

}  // namespace stand_in
