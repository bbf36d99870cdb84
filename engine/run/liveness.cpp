#include "engine/run/liveness.hpp"

#include <utility>

namespace gridjit::run {
namespace {

/// Allocators keep smaller blocks at hand themselves.
constexpr std::size_t kLeastKeptBytes = std::size_t{64} << 10U;

}  // namespace

Liveness::Liveness(const fuse::Plan& plan) : dying(plan.nests.size()), readers(plan.tasks.size()) {
  std::set<ir::Source> live;
  for (std::size_t p = plan.nests.size(); p-- > 0;) {
    if (plan.nests[p].is_dead) continue;
    const auto add_root = [&](std::size_t task) {
      for (const std::size_t id : fuse::tasks_under(plan, task)) {
        if (!tasks.emplace(id, plan.nests[p].first).second) continue;
        for (const std::size_t need : plan.tasks[id].needs) ++readers[need];
      }
      for (const ir::Source source : fuse::sources_read(plan, task)) {
        if (live.insert(source).second) dying[p].push_back(source);
        last_reads.try_emplace(source.buffer, p);
      }
    };
    add_root(plan.nests[p].task);
    for (const auto& [assignment, check] : plan.nests[p].checks) add_root(check);
  }
  // A total that is counted too often lives until its nest ends.
  for (const fuse::LoopNest& nest : plan.nests) {
    if (!nest.joint) continue;
    for (const std::size_t id : fuse::tasks_under(plan, nest.joint->task)) {
      if (tasks.contains(id)) continue;
      for (const std::size_t need : plan.tasks[id].needs) ++readers[need];
    }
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
