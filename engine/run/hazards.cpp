#include "engine/run/hazards.hpp"

#include "engine/run/arguments.hpp"

namespace gridjit::run {
namespace {

class HazardFinder {
 public:
  /// `task` stores the nest `writer`.
  HazardFinder(const Job& job, std::size_t writer, std::size_t task)
      : job_(job),
        plan_(job.compiled.plan),
        nest_(plan_.nests[writer]),
        task_(task),
        box_(whole_box(job.ranges)),
        first_component_(locate_target(job, nest_, box_)),
        written_(locate_components(job, nest_, box_)) {}

  /// It also looks at the tasks that the task needs, but for those that `is_done`.
  void look_at(std::size_t root, const std::function<bool(const fuse::Task&)>& is_done = {}) {
    for (const std::size_t id : tasks_under(plan_, root, is_done)) {
      const fuse::Task& task = plan_.tasks[id];
      for (const ir::Source source : task.gathered) {
        if (is_at_risk(source)) found.insert(source);
      }
      for (const fuse::Access& access : task.accesses) {
        if (access.task || !is_at_risk(access.source)) continue;
        const Footprint read = locate(job_, task, access, box_);
        if (may_overlap(written_, read) && (id != task_ || !is_own_point(read)))
          found.insert(access.source);
      }
    }
  }

  std::set<ir::Source> found;

 private:
  /// Whether the nest may overwrite it. A version that a later nest makes is not there to lose.
  [[nodiscard]] bool is_at_risk(ir::Source source) const {
    const ir::Source target = job_.program.assignments[nest_.first].target;
    const bool is_assigned = job_.program.buffers[source.buffer].kind == ir::Buffer::Kind::Assigned;
    if (is_assigned && (source.buffer != target.buffer || source.version >= target.version))
      return false;
    return !job_.snapshots.contains(source) && may_overlap(written_, job_.arrays[source.buffer]);
  }

  /// A kernel reads all of a point before it stores any of it.
  [[nodiscard]] bool is_own_point(const Footprint& read) const {
    Footprint component = first_component_;
    for (std::int64_t c = 0; c < written_.extents.back();
         ++c, component.first += written_.strides.back()) {
      if (coincide(component, read)) return true;
    }
    return false;
  }

  const Job& job_;
  const fuse::Plan& plan_;
  const fuse::LoopNest& nest_;
  std::size_t task_;
  Box box_;
  Footprint first_component_;
  Footprint written_;
};

}  // namespace

std::set<ir::Source> endangered_by(const Job& job, std::size_t writer, bool in_slabs,
                                   std::optional<std::size_t> joint) {
  const std::vector<fuse::LoopNest>& nests = job.compiled.plan.nests;
  const std::optional<fuse::LoopNest::Joint> together = joint ? nests[*joint].joint : std::nullopt;
  const std::size_t task = together ? together->task : nests[writer].task;
  HazardFinder finder(job, writer, task);
  finder.look_at(task, [&](const fuse::Task& need) {
    return !in_slabs || (need.kept().empty() && !need.follows_mask);
  });
  for (const fuse::LoopNest& later :
       std::span(nests).subspan(together ? joint.value_or(0) + together->nests : writer + 1)) {
    if (job.ranges.statements[later.first].is_empty || later.is_dead) continue;
    finder.look_at(later.task);
    for (const auto& [assignment, check] : later.checks) finder.look_at(check);
  }
  return std::move(finder.found);
}

bool reads_target(const Job& job, std::size_t writer) {
  const std::size_t task = job.compiled.plan.nests[writer].task;
  HazardFinder finder(job, writer, task);
  finder.look_at(task);
  return !finder.found.empty();
}

bool is_invariant(const Job& job, std::size_t task) {
  const fuse::Plan& plan = job.compiled.plan;
  for (const std::size_t id : tasks_under(plan, task)) {
    const ir::Graph& graph = plan.tasks[id].step.graph;
    const auto ticks = [&](ir::NodeId n) {
      return graph[n].op == ir::Op::Parameter &&
             plan.parameters[graph[n].payload].kind >= ir::Parameter::Kind::Clock;
    };
    if (plan.tasks[id].calls_natives || std::ranges::any_of(graph.ids(), ticks)) return false;
  }
  return std::ranges::none_of(sources_read(plan, task), [&](ir::Source source) {
    return job.program.buffers[source.buffer].loop.has_value();
  });
}

bool has_hazards(const Job& job, std::size_t first, std::size_t count) {
  if (!job.may_overwrite_inputs) return false;
  for (std::size_t p = first; p < first + count; ++p) {
    const std::size_t target =
        job.program.assignments[job.compiled.plan.nests[p].first].target.buffer;
    for (std::size_t b = 0; b < job.arrays.size(); ++b) {
      if (b != target && may_overlap(job.arrays[target], job.arrays[b])) return true;
    }
    if (!endangered_by(job, p, true).empty()) return true;
  }
  return false;
}

std::optional<Rehearsal> plan_rehearsal(const Job& job) {
  const fuse::Plan& cut = job.compiled.plan;
  const auto target_of = [&](const fuse::LoopNest& nest) {
    return job.program.assignments[nest.first].target.buffer;
  };
  const auto writes_out = [&](const fuse::LoopNest& nest) { return job.is_out(target_of(nest)); };
  const auto first_write = std::ranges::find_if(cut.nests, writes_out);
  if (first_write == cut.nests.end() ||
      std::all_of(first_write + 1, cut.nests.end(),
                  [](const fuse::LoopNest& nest) { return nest.checks.empty(); }))
    return std::nullopt;

  Rehearsal rehearsal{std::vector<bool>(cut.nests.size()), {}};
  std::set<std::size_t> read_later;
  const auto add_assigned_reads = [&](std::size_t task) {
    for (const ir::Source source : sources_read(cut, task)) {
      if (source.version > 0) read_later.insert(source.buffer);
    }
  };
  for (std::size_t p = cut.nests.size(); p-- > 0;) {
    const fuse::LoopNest& nest = cut.nests[p];
    // What a loop reads may have been stored further down, in the iteration before.
    if (read_later.contains(target_of(nest)) || job.program.buffers[target_of(nest)].loop) {
      rehearsal.stores[p] = true;
      if (writes_out(nest)) rehearsal.copies.insert(target_of(nest));
      add_assigned_reads(nest.task);
    }
    for (const auto& [assignment, check] : nest.checks) add_assigned_reads(check);
  }
  return rehearsal;
}

bool may_write_early(const Job& job, std::size_t out) {
  for (const fuse::LoopNest& nest : job.compiled.plan.nests) {
    const std::optional<std::size_t> copied = job.program.assignments[nest.first].copies_out;
    if (!nest.checks.empty() || (copied && !nest.is_dead && !job.program.is_copied_in(*copied)))
      return false;
  }
  for (std::size_t b = 0; b < job.arrays.size(); ++b) {
    if (job.program.buffers[b].kind == ir::Buffer::Kind::Input &&
        may_overlap(job.arrays[b], job.arrays[out]))
      return false;
  }
  return std::ranges::none_of(
             job.program.reads,
             [&](const ir::Read& read) { return read.source == ir::Source{out, 0}; }) &&
         job.arrays[out].is_aligned_to(job.arrays[out].element);
}

bool has_dense_outs(const Job& job) {
  for (std::size_t b = 0; b < job.arrays.size(); ++b) {
    const Footprint& out = job.arrays[b];
    if (!job.is_out(b) || out.is_empty()) continue;
    std::size_t bytes = out.element;
    for (const std::int64_t extent : out.extents) bytes *= static_cast<std::size_t>(extent);
    if (bytes != out.size()) return false;
  }
  return true;
}

}  // namespace gridjit::run
