#include "engine/run/reach.hpp"

#include <algorithm>

#include "engine/run/arguments.hpp"

namespace gridjit::run {
namespace {

struct Extent {
  std::uintptr_t begin;
  std::uintptr_t end;
  const Claim* claim;
  std::uintptr_t furthest_end = 0;  ///< Of this and all that are sorted before it.
};

Extent extent_of(const Claim& claim) {
  const Footprint& part = claim.reach->part;
  const std::uintptr_t begin = reinterpret_cast<std::uintptr_t>(claim.first) -
                               static_cast<std::uintptr_t>(part.first - part.begin());
  return {begin, begin + part.size(), &claim};
}

}  // namespace

std::vector<Reach> reach_of(const Job& job) {
  const fuse::Plan& plan = job.compiled.plan;
  const Box box = whole_box(job.ranges);
  std::vector<Reach> found;
  const auto add = [&](std::size_t buffer, bool writes, Footprint part) {
    if (job.arrays[buffer].first != nullptr && !part.is_empty())
      found.push_back({buffer, writes, std::move(part)});
  };
  const auto add_reads = [&](std::size_t root) {
    for (const std::size_t id : tasks_under(plan, root)) {
      const fuse::Task& task = plan.tasks[id];
      for (const ir::Source source : task.gathered)
        add(source.buffer, false, job.arrays[source.buffer]);
      for (const fuse::Access& access : task.accesses) {
        if (!access.task) add(access.source.buffer, false, locate(job, task, access, box));
      }
    }
  };
  for (const fuse::LoopNest& nest : plan.nests) {
    if (nest.is_dead || job.ranges.statements[nest.first].is_empty) continue;
    add(job.program.assignments[nest.first].target.buffer, true, locate_components(job, nest, box));
    add_reads(nest.task);
    for (const auto& [assignment, check] : nest.checks) add_reads(check);
  }
  return found;
}

std::optional<std::pair<Claim, Claim>> find_conflict(std::span<const Claim> claims) {
  std::vector<Extent> writes;
  for (const Claim& claim : claims) {
    if (claim.reach->writes) writes.push_back(extent_of(claim));
  }
  std::ranges::sort(writes, {}, &Extent::begin);
  std::uintptr_t furthest = 0;
  for (Extent& write : writes) write.furthest_end = furthest = std::max(furthest, write.end);

  for (const Claim& claim : claims) {
    const Extent own = extent_of(claim);
    auto write = std::ranges::upper_bound(writes, own.begin, {}, &Extent::furthest_end);
    for (; write != writes.end() && write->begin < own.end; ++write) {
      const Claim& writer = *write->claim;
      // Two writes meet twice.
      if (writer.job == claim.job || (claim.reach->writes && writer.job > claim.job)) continue;
      if (may_overlap(writer.reach->part, claim.reach->part,
                      static_cast<std::int64_t>(own.begin - write->begin)))
        return std::pair(writer, claim);
    }
  }
  return std::nullopt;
}

}  // namespace gridjit::run
