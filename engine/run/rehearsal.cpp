#include "engine/run/rehearsal.hpp"

namespace gridjit::run {
namespace {

/// Adds the buffers that a task and its reductions read after a statement has written them.
void add_assigned_reads(const fuse::Passes& passes, std::size_t root,
                        std::set<std::size_t>& buffers) {
  std::set<std::size_t> seen{root};
  for (std::vector pending{root}; !pending.empty();) {
    const fuse::Task& task = passes.tasks[pending.back()];
    pending.pop_back();
    for (const std::size_t need : task.needs) {
      if (seen.insert(need).second) pending.push_back(need);
    }
    std::vector<ir::Source> sources = task.gathered;
    for (const fuse::Access& access : task.accesses) sources.push_back(access.source);
    for (const ir::Source source : sources) {
      if (source.version > 0) buffers.insert(source.buffer);
    }
  }
}

}  // namespace

std::optional<Rehearsal> plan_rehearsal(const Job& job) {
  const fuse::Passes& cut = job.compiled.passes;
  const auto target_of = [&](const fuse::Pass& pass) {
    return job.program.assignments[pass.first].target.buffer;
  };
  const auto writes_out = [&](const fuse::Pass& pass) {
    const std::optional<std::size_t> result = job.program.buffers[target_of(pass)].result;
    return result && job.outs[*result] != nullptr;
  };
  const auto first_write = std::ranges::find_if(cut.passes, writes_out);
  if (first_write == cut.passes.end() ||
      std::all_of(first_write + 1, cut.passes.end(),
                  [](const fuse::Pass& pass) { return pass.checks.empty(); }))
    return std::nullopt;

  Rehearsal rehearsal{std::vector<bool>(cut.passes.size()), {}};
  std::set<std::size_t> read_later;
  for (std::size_t p = cut.passes.size(); p-- > 0;) {
    const fuse::Pass& pass = cut.passes[p];
    if (read_later.contains(target_of(pass))) {
      rehearsal.stores[p] = true;
      if (writes_out(pass)) rehearsal.copies.insert(target_of(pass));
      add_assigned_reads(cut, pass.task, read_later);
    }
    for (const auto& [assignment, check] : pass.checks) add_assigned_reads(cut, check, read_later);
  }
  return rehearsal;
}

}  // namespace gridjit::run
