#include "engine/run/rehearsal.hpp"

namespace gridjit::run {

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
  const auto add_assigned_reads = [&](std::size_t task) {
    for (const ir::Source source : sources_read(cut, task)) {
      if (source.version > 0) read_later.insert(source.buffer);
    }
  };
  for (std::size_t p = cut.passes.size(); p-- > 0;) {
    const fuse::Pass& pass = cut.passes[p];
    if (read_later.contains(target_of(pass))) {
      rehearsal.stores[p] = true;
      if (writes_out(pass)) rehearsal.copies.insert(target_of(pass));
      add_assigned_reads(pass.task);
    }
    for (const auto& [assignment, check] : pass.checks) add_assigned_reads(check);
  }
  return rehearsal;
}

}  // namespace gridjit::run
