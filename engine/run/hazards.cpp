#include "engine/run/hazards.hpp"

#include "engine/run/addresses.hpp"

namespace gridjit::run {
namespace {

class HazardFinder {
 public:
  HazardFinder(const Job& job, std::size_t writer)
      : job_(job),
        passes_(job.compiled.passes),
        pass_(passes_.passes[writer]),
        box_(whole_box(job.ranges)),
        first_component_(locate_target(job, pass_, box_)),
        written_(first_component_) {
    written_.extents.push_back(
        static_cast<std::int64_t>(job.program.assignments[pass_.first].components));
    written_.strides.push_back(component_stride(job, pass_));
  }

  /// It also looks at the tasks that the task needs, but for those that `is_done`.
  template <class IsDone>
  void look_at(std::size_t root, const IsDone& is_done) {
    std::set<std::size_t> seen{root};
    for (std::vector pending{root}; !pending.empty();) {
      const fuse::Task& task = passes_.tasks[pending.back()];
      const bool is_writer = pending.back() == pass_.task;
      pending.pop_back();
      for (const std::size_t need : task.needs) {
        if (!is_done(passes_.tasks[need]) && seen.insert(need).second) pending.push_back(need);
      }
      for (const ir::Source source : task.gathered) {
        if (is_at_risk(source)) found.insert(source);
      }
      for (const fuse::Access& access : task.accesses) {
        if (access.task || !is_at_risk(access.source)) continue;
        const Footprint read = locate(job_, task, access, box_);
        if (may_overlap(written_, read) && !(is_writer && is_own_point(read)))
          found.insert(access.source);
      }
    }
  }

  std::set<ir::Source> found;

 private:
  /// Whether the pass may overwrite it. A version that a later pass makes is not there to lose.
  [[nodiscard]] bool is_at_risk(ir::Source source) const {
    const ir::Source target = job_.program.assignments[pass_.first].target;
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
  const fuse::Passes& passes_;
  const fuse::Pass& pass_;
  Box box_;
  Footprint first_component_;
  Footprint written_;
};

}  // namespace

std::set<ir::Source> endangered_by(const Job& job, std::size_t writer, bool in_slabs) {
  const std::vector<fuse::Pass>& passes = job.compiled.passes.passes;
  const auto never = [](const fuse::Task&) { return false; };
  HazardFinder finder(job, writer);
  finder.look_at(passes[writer].task, [&](const fuse::Task& need) {
    return !in_slabs || (need.kept().empty() && !need.follows_mask);
  });
  for (const fuse::Pass& later : std::span(passes).subspan(writer + 1)) {
    if (job.ranges.is_empty[later.first]) continue;
    finder.look_at(later.task, never);
    for (const auto& [assignment, check] : later.checks) finder.look_at(check, never);
  }
  return std::move(finder.found);
}

}  // namespace gridjit::run
