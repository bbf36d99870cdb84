#include "engine/run/liveness.hpp"

#include <utility>

namespace gridjit::run {
namespace {

/// Allocators keep smaller blocks at hand themselves.
constexpr std::size_t kLeastKeptBytes = std::size_t{64} << 10U;

}  // namespace

std::vector<std::size_t> tasks_under(const fuse::Plan& plan, std::size_t root,
                                     const std::function<bool(const fuse::Task&)>& is_done) {
  std::vector<std::size_t> found{root};
  std::set<std::size_t> seen;
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const std::size_t need : plan.tasks[found[i]].needs) {
      if (!(is_done && is_done(plan.tasks[need])) && seen.insert(need).second)
        found.push_back(need);
    }
  }
  return found;
}

std::set<ir::Source> sources_read(const fuse::Plan& plan, std::size_t task) {
  std::set<ir::Source> sources;
  for (const std::size_t id : tasks_under(plan, task)) {
    const fuse::Task& next = plan.tasks[id];
    sources.insert(next.gathered.begin(), next.gathered.end());
    for (const fuse::Access& access : next.accesses) {
      if (!access.task) sources.insert(access.source);
    }
  }
  return sources;
}

Liveness::Liveness(const fuse::Plan& plan) : dying(plan.nests.size()), readers(plan.tasks.size()) {
  std::vector<bool> runs(plan.tasks.size());
  std::set<ir::Source> live;
  for (std::size_t p = plan.nests.size(); p-- > 0;) {
    const auto add_root = [&](std::size_t task) {
      runs[task] = true;
      for (const ir::Source source : sources_read(plan, task)) {
        if (live.insert(source).second) dying[p].push_back(source);
        last_reads.try_emplace(source.buffer, p);
      }
    };
    add_root(plan.nests[p].task);
    for (const auto& [assignment, check] : plan.nests[p].checks) add_root(check);
  }
  // A task comes after those that it needs.
  for (std::size_t task = runs.size(); task-- > 0;) {
    if (!runs[task] && readers[task] == 0) continue;
    for (const std::size_t need : plan.tasks[task].needs) ++readers[need];
  }
}

Temporaries::Block Temporaries::take(std::size_t bytes) {
  const auto fitting = std::ranges::find_if(dead_, [&](const Block& block) {
    return block.bytes >= bytes && block.bytes <= bytes + bytes / 8;
  });
  if (fitting != dead_.end()) {
    Block block = std::move(*fitting);
    dead_.erase(fitting);
    return block;
  }
  if (bytes >= kLeastKeptBytes) dead_.clear();
  return {memory_->temporary(bytes, stream_), bytes};
}

void Temporaries::give_back(Block& block) {
  if (block.bytes >= kLeastKeptBytes) dead_.push_back(std::move(block));
  block = {};
}

}  // namespace gridjit::run
