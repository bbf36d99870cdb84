#include "engine/run/agenda.hpp"

#include <algorithm>
#include <utility>

#include "runtime/threads.hpp"

namespace gridjit::run {
namespace {

constexpr std::size_t kMostHeldActions = 256;
constexpr std::size_t kMostHeldBytes = std::size_t{48} << 20U;

// In the units of progress, of which a core does some ten in a nanosecond.
constexpr double kCostOfAction = 2e3;
constexpr double kCostWorthThreads = 2e5;
constexpr double kCostThatFillsThreads = 1e7;

/// Leaves the runner for `Agenda::add`.
struct SetAside : std::exception {};

}  // namespace

bool Agenda::add(const Outputs& outs, const std::function<void()>& plan) {
  outs_ = &outs;
  try {
    plan();
  } catch (const SetAside&) {
    open_ = {};
    return false;
  }
  Entry entry = std::exchange(open_, {});
  if (held_bytes_ + entry.bytes > kMostHeldBytes) return false;
  held_bytes_ += entry.bytes;
  for (const Action& action : entry.actions) {
    if (const Launch* launch = std::get_if<Launch>(&action))
      entry.cost += static_cast<double>(launch->work.points()) * launch->work.weight;
  }
  entries_.push_back(std::move(entry));
  return true;
}

std::shared_ptr<void> Agenda::temporary(std::size_t bytes, void* stream) const {
  std::shared_ptr<void> block = memory_.temporary(bytes, stream);
  open_.temporaries.push_back(block);
  open_.bytes += bytes;
  return block;
}

std::shared_ptr<const void> Agenda::table(const std::function<std::string()>& label,
                                          std::size_t bytes,
                                          const std::function<std::shared_ptr<void>()>& contents,
                                          void* stream) const {
  open_.bytes += bytes;
  return open_.temporaries.emplace_back(memory_.table(label, bytes, contents, stream));
}

void Agenda::copy(void* to, std::span<const std::byte> from, Direction direction,
                  backends::Queue queue) const {
  if (direction == Direction::Within) return append(Copy{to, from});
  catch_up();
  memory_.copy(to, from, direction, queue);
}

void Agenda::launch(const std::shared_ptr<const step::Executable>& kernel,
                    const step::Work& work) const {
  append(Launch{kernel, work});
}

void Agenda::append(Action action) const {
  if (open_.actions.size() == kMostHeldActions) catch_up();
  open_.actions.push_back(std::move(action));
}

void Agenda::catch_up() const {
  if (std::ranges::any_of(open_.actions, [&](const Action& each) { return writes_out(each); }))
    throw SetAside();
  perform(open_, queue_.threads);
  open_.actions.clear();
}

bool Agenda::writes_out(const Action& action) const {
  const Launch* launch = std::get_if<Launch>(&action);
  const auto* first = static_cast<const std::byte*>(launch != nullptr ? launch->work.output.data
                                                                      : std::get<Copy>(action).to);
  return std::ranges::any_of(*outs_, [&](const Output& out) {
    return may_overlap(Footprint::of(out.view), {first, 1, {}, {}});
  });
}

void Agenda::perform(Entry& entry, int threads) const {
  for (Action& action : entry.actions) {
    runtime::checkpoint();
    if (Launch* launch = std::get_if<Launch>(&action)) {
      launch->work.threads = threads;
      launch->kernel->run(launch->work);
    } else {
      const Copy& copy = std::get<Copy>(action);
      memory_.copy(copy.to, copy.from, Direction::Within, {queue_.stream, threads});
    }
  }
}

void Agenda::run(step::Work::Waits waits) {
  double cost = 0;
  for (Entry& entry : entries_) {
    cost += entry.cost;
    for (Action& action : entry.actions) {
      if (Launch* launch = std::get_if<Launch>(&action)) launch->work.waits = waits;
    }
  }
  if (runtime::Monitor* monitor = runtime::Monitor::current()) monitor->expect(cost);
  if (memory_.is_synchronous()) {
    run_on_threads(cost);
  } else {
    run_in_rounds();
  }
}

/// A job that would keep one thread busy after the others have ended gets them all instead.
void Agenda::run_on_threads(double cost) {
  const int usable = runtime::usable_threads(queue_.threads);
  std::vector<Entry*> dealt;
  double dealt_cost = 0;
  for (Entry& entry : entries_) {
    if (entry.cost > kCostThatFillsThreads && entry.cost > cost / (4 * usable)) {
      perform(entry, queue_.threads);
    } else {
      dealt.push_back(&entry);
      dealt_cost += entry.cost + kCostOfAction;
    }
  }
  const int threads = dealt_cost > kCostWorthThreads ? usable : 1;
  if (dealt.empty()) return;
  runtime::parallel_for(std::ssize(dealt), threads, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t job = begin; job < end; ++job)
      perform(*dealt[static_cast<std::size_t>(job)], 1);
  });
}

void Agenda::run_in_rounds() {
  using Boxes = std::pair<const step::Executable*, std::vector<const step::Work*>>;
  bool is_any_left = true;
  for (std::size_t round = 0; std::exchange(is_any_left, false); ++round) {
    std::vector<Boxes> by_kernel;
    for (const Entry& entry : entries_) {
      if (round >= entry.actions.size()) continue;
      is_any_left = true;
      if (const Copy* copy = std::get_if<Copy>(&entry.actions[round])) {
        memory_.copy(copy->to, copy->from, Direction::Within, queue_);
        continue;
      }
      const auto& [kernel, work] = std::get<Launch>(entry.actions[round]);
      auto found = std::ranges::find(by_kernel, kernel.get(), &Boxes::first);
      if (found == by_kernel.end()) found = by_kernel.insert(found, {kernel.get(), {}});
      found->second.push_back(&work);
    }
    for (const auto& [kernel, works] : by_kernel) {
      runtime::checkpoint();
      kernel->run_all(works);
    }
  }
}

}  // namespace gridjit::run
