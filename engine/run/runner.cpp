#include "engine/run/runner.hpp"

#include <ranges>
#include <set>

#include <fmt/format.h>

#include "engine/ranges/bounds.hpp"
#include "engine/run/array_store.hpp"
#include "engine/run/hazards.hpp"
#include "engine/run/time_tiles.hpp"

namespace gridjit::run {
namespace {

class Runner {
 public:
  Runner(Job& job, const Perform& perform)
      : job_(job),
        plan_(job.compiled.plan),
        is_outline_(job.memory == nullptr),
        perform_(perform),
        temporaries_(job.memory, job.queue.stream),
        tasks_(job, launch_, temporaries_),
        arrays_(job, launch_, temporaries_) {
    job.iterations.resize(job.program.array_loops.size());
  }

  void run() {
    std::optional<Rehearsal> rehearsal = is_outline_ ? std::nullopt : plan_rehearsal(job_);
    // A rehearsal would run each loop twice.
    const bool runs_on_copies =
        rehearsal && !job_.program.array_loops.empty() && has_dense_outs(job_);
    if (runs_on_copies) rehearsal.reset();
    if (runtime::Monitor* monitor = runtime::Monitor::current();
        !is_outline_ && monitor != nullptr && monitor->reports_progress())
      monitor->expect(total_cost(rehearsal));
    // Later statements too, so that this refusal comes before any out is written.
    if (plan_.nests.size() > 1) {
      for (const fuse::Task& task : plan_.tasks) tasks_.require_countable(task);
    }
    if (rehearsal) rehearse(*rehearsal);
    is_checked_ = rehearsal.has_value();
    if (runs_on_copies) {
      run_on_copies();
    } else {
      run_nests(0, plan_.nests.size(), 0);
    }
  }

  void run(const Block& block) {
    tasks_.confine_to(block);
    std::set<std::size_t> counted;
    if (runtime::Monitor* monitor = runtime::Monitor::current())
      monitor->expect(tasks_.cost_of(block.task, counted));
    if (block.nest) {
      run_nest(*block.nest, true);
    } else {
      tasks_.begin_nest(plan_.tasks[block.task], {});
      tasks_.run_task(block.task, block.output);
    }
  }

 private:
  /// The greatest error value that a check has found so far, on the device.
  struct PendingCheck {
    std::size_t assignment;
    Temporaries::Block word;
  };

  [[nodiscard]] double total_cost(const std::optional<Rehearsal>& rehearsal) const {
    double total = 0;
    for (std::size_t p = 0, joined = 0; p < plan_.nests.size(); ++p) {
      const fuse::LoopNest& nest = plan_.nests[p];
      if (job_.ranges.statements[nest.first].is_empty || nest.is_dead || nest.renames) continue;
      const double repeats = ranges::repeats_of(job_.program, job_.ranges, nest.first);
      std::set<std::size_t> counted;
      if (p >= joined) {
        double passes = repeats;
        for (const std::size_t variable : nest.places | std::views::keys)
          passes /= static_cast<double>(tasks_.box()[variable].size());
        total += tasks_.cost_of(nest.joint ? nest.joint->task : nest.task, counted) * passes *
                 (rehearsal && rehearsal->stores[p] ? 2 : 1);
      }
      if (nest.joint) joined = p + nest.joint->nests;
      if (rehearsal) counted.clear();
      for (const auto& [assignment, check] : nest.checks)
        total += tasks_.cost_of(check, counted) * (is_invariant(job_, check) ? 1 : repeats);
    }
    return total;
  }

  void rehearse(const Rehearsal& rehearsal) {
    const std::vector<Footprint> outs = job_.arrays;
    std::vector<Temporaries::Block> copies;
    for (const std::size_t buffer : rehearsal.copies) {
      if (!outs[buffer].is_empty())
        job_.arrays[buffer] = arrays_.copy_of(outs[buffer], copies.emplace_back());
    }
    rehearsal_ = &rehearsal;
    run_nests(0, plan_.nests.size(), 0);
    rehearsal_ = nullptr;
    job_.arrays = outs;
  }

  void run_on_copies() {
    const std::vector<Footprint> outs = job_.arrays;
    std::map<std::size_t, Temporaries::Block> copies;
    for (std::size_t b = 0; b < outs.size(); ++b) {
      if (job_.is_out(b) && !outs[b].is_empty())
        job_.arrays[b] = arrays_.copy_of(outs[b], copies[b]);
    }
    run_nests(0, plan_.nests.size(), 0);
    for (const auto& [b, copy] : copies) {
      job_.memory->copy(const_cast<std::byte*>(outs[b].begin()), job_.arrays[b].bytes(),
                        backends::DeviceMemory::Direction::Within, job_.queue);
    }
  }

  [[nodiscard]] const ir::Assignment& assignment_of(std::size_t p) const {
    return job_.program.assignments[plan_.nests[p].first];
  }

  /// Nests `first` to `end - 1`, which hold no loop before number `next_loop`.
  void run_nests(std::size_t first, std::size_t end, std::size_t next_loop) {
    const std::vector<ir::ArrayLoop>& loops = job_.program.array_loops;
    for (std::size_t p = first; p < end;) {
      while (next_loop < loops.size() && loops[next_loop].first < plan_.nests[p].first) ++next_loop;
      if (next_loop < loops.size() && loops[next_loop].first == plan_.nests[p].first) {
        run_loop(next_loop);
        p = plan_.nest_at(loops[next_loop].end);
      } else if (const std::optional<fuse::LoopNest::Joint>& joint = plan_.nests[p].joint;
                 joint && run_joint(p, *joint)) {
        p += joint->nests;
      } else {
        run_nest(p, rehearsal_ == nullptr || rehearsal_->stores[p]);
        ++p;
      }
    }
  }

  // Loops over arrays

  void run_loop(std::size_t number) {
    const ir::ArrayLoop& loop = job_.program.array_loops[number];
    const std::size_t first = plan_.nest_at(loop.first);
    const std::size_t end = plan_.nest_at(loop.end);
    const std::int64_t count = is_outline_ ? 1 : job_.ranges.quantities[loop.count];
    arrays_.open_loop(number);
    if (!is_outline_) tiles_ = TimeTiles::for_loop(job_, number, perform_);
    for (std::int64_t& done = job_.iterations[number] = 0; done < count; ++done) {
      runtime::checkpoint();
      arrays_.start_iteration();
      if (loop.has_test && !run_test(first)) break;
      run_nests(first + (loop.has_test ? 1 : 0), end, number + 1);
      if (tiles_) tiles_->end_iteration();
    }
    if (tiles_) std::exchange(tiles_, nullptr)->flush();
    arrays_.close_loop(first, end);
    if (!arrays_.is_in_loop()) report_errors();
  }

  bool run_test(std::size_t p) {
    run_nest(p, true);
    if (is_outline_) return true;
    const std::size_t buffer = assignment_of(p).target.buffer;
    if (job_.program.buffers[buffer].is_clock) return job_.clocks[buffer].back()[0] != 0;
    report_errors();
    std::uint8_t holds = 0;
    job_.memory->copy(&holds, job_.arrays[buffer].bytes(),
                      backends::DeviceMemory::Direction::ToHost, job_.queue);
    return holds != 0;
  }

  void require_values(const ir::Assignment& copy) const {
    const ir::Buffer& buffer = job_.program.buffers[copy.copies_out.value_or(0)];
    const std::size_t loop = buffer.loop.value_or(0);
    if (is_outline_ || job_.iterations[loop] > 0 ||
        job_.program.is_copied_in(copy.copies_out.value_or(0)))
      return;
    job_.text.fail(ErrorKind::Argument, copy.span,
                   fmt::format("the loop took no iteration, so {0} has no values; give {0} as an "
                               "input, or name the results that you need without it",
                               buffer.name));
  }

  // Checks

  /// In a loop, a device that would have to be waited for keeps its errors until it is. Every
  /// kernel is safe whatever it reads, and the loop writes no `out`.
  void run_checks(std::size_t p) {
    if (is_checked_) return;
    for (const auto& [assignment, check] : plan_.nests[p].checks) {
      if (arrays_.is_in_loop() && passed_.contains(check)) continue;
      if (is_outline_) {
        tasks_.run_check(check, nullptr, false);
      } else if (arrays_.is_in_loop() && plan_.tasks[check].needs_no_device()) {
        std::int64_t error = 0;
        tasks_.run_on_host(check, &error);
        refuse_if_positive(assignment, error);
      } else {
        const auto [entry, is_new] = pending_.try_emplace(check, PendingCheck{assignment, {}});
        if (is_new) entry->second.word = temporaries_.take(sizeof(std::int64_t));
        // No check that the tiles allow reads what they hold back.
        std::unique_ptr<TimeTiles> tiles = std::move(tiles_);
        tasks_.run_check(check, entry->second.word.data(), !is_new);
        tiles_ = std::move(tiles);
        if (!arrays_.is_in_loop() || job_.memory->is_synchronous()) report_errors();
        if (arrays_.is_in_loop() && is_invariant(job_, check)) passed_.insert(check);
      }
    }
  }

  void report_errors() {
    for (const auto& [check, pending] : std::exchange(pending_, {}))
      refuse_if_positive(pending.assignment, tasks_.integer_at(pending.word.data()));
  }

  void refuse_if_positive(std::size_t assignment, std::int64_t error) const {
    if (error <= 0) return;
    ranges::refuse_error_value(job_.program, job_.program.assignments[assignment], error,
                               job_.ranges, job_.text);
  }

  // Nests

  /// False if one task cannot store the nests from `p` on, and it has then done nothing.
  bool run_joint(std::size_t p, const fuse::LoopNest::Joint& joint) {
    const fuse::Task& task = plan_.tasks[joint.task];
    const bool is_in_loop = arrays_.is_in_loop();
    if (!is_in_loop &&
        (rehearsal_ != nullptr || (!is_outline_ && has_hazards(job_, p, joint.nests))))
      return false;
    std::optional<step::Destination> output = locate_joint(job_, joint, tasks_.box());
    if (!output) return false;
    if (is_in_loop && !is_outline_) {
      if (tiles_) tiles_->begin_stage(p, joint.nests);
      for (std::size_t member = p; member < p + joint.nests; ++member) {
        if (plan_.nests[member].renames) arrays_.rename(member, p);
      }
      for (const std::size_t stored : joint.stored) arrays_.provide(stored);
      for (const std::size_t stored : joint.stored) arrays_.protect(stored, false, p);
      output = locate_joint(job_, joint, tasks_.box());
    }
    if (!output) throw std::logic_error("gridjit: swapped buffers differ in their strides");
    tasks_.begin_nest(task, output->strides);
    for (std::size_t member = p; member < p + joint.nests; ++member) run_checks(member);
    if (!task.step.stores_apart) {
      output->offsets.clear();
      output->component_stride = component_stride(job_, plan_.nests[joint.stored[0]]);
    }
    tasks_.run_task(joint.task, std::move(*output));
    tasks_.end_nest();
    for (std::size_t member = p; member < p + joint.nests; ++member) arrays_.release_after(member);
    return true;
  }

  void run_nest(std::size_t p, bool stores) {
    const fuse::LoopNest& nest = plan_.nests[p];
    if (nest.is_dead) return;
    if (assignment_of(p).copies_out) require_values(assignment_of(p));
    if (!is_outline_ && job_.program.buffers[assignment_of(p).target.buffer].is_clock) {
      tasks_.begin_nest(plan_.tasks[nest.task], {});
      run_checks(p);
      tasks_.run_on_host(nest.task,
                         arrays_.clock_to_set(job_.program.assignments[nest.last].target));
      return;
    }
    if (job_.program.buffers[assignment_of(p).target.buffer].is_clock) return;
    if (nest.renames) {
      if (!is_outline_) arrays_.rename(p, p);
      arrays_.release_after(p);
      return;
    }
    if (!is_outline_) arrays_.provide(p);
    if (!job_.ranges.statements[nest.first].is_empty && !arrays_.is_in_place(p))
      run_tasks_of(p, stores);
    arrays_.release_after(p);
  }

  void run_tasks_of(std::size_t p, bool stores) {
    const fuse::LoopNest& nest = plan_.nests[p];
    const fuse::Task& task = plan_.tasks[nest.task];
    const bool may_overwrite = !is_outline_ && job_.may_overwrite_inputs;
    if (tiles_) tiles_->begin_stage(p, 1);
    const Footprint& array = job_.arrays[assignment_of(p).target.buffer];
    const std::byte* const before = array.first;
    if (may_overwrite && stores) arrays_.protect(p, tasks_.runs_in_slabs(task));
    Footprint target = locate_target(job_, nest, tasks_.box());
    tasks_.begin_nest(task, target.strides);
    run_checks(p);
    // A spare buffer lacks the other elements.
    if (!nest.places.empty() && !is_outline_ && !tiles_ && array.first == before) {
      confine_to_places(nest);
      target = locate_target(job_, nest, tasks_.box());
    }
    if (stores) {
      step::Destination output{const_cast<std::byte*>(target.first), std::move(target.strides),
                               component_stride(job_, nest)};
      if (!nest.copies || (may_overwrite && reads_target(job_, p)) ||
          !tasks_.store_totals(task, *nest.copies, output))
        tasks_.run_task(nest.task, std::move(output));
    }
    tasks_.end_nest();
    for (const std::size_t variable : nest.places | std::views::keys)
      tasks_.confine_to(variable, job_.ranges.variables[variable].positions);
  }

  /// A place that is out of bounds has been moved inside, and its check reports it.
  void confine_to_places(const fuse::LoopNest& nest) {
    for (const auto& [variable, task] : nest.places) {
      std::int64_t place = 0;
      tasks_.run_on_host(task, &place);
      const ranges::Window inside = tasks_.box()[variable].within({place, place + 1});
      if (inside.size() > 0) tasks_.confine_to(variable, inside);
    }
  }

  Job& job_;
  const fuse::Plan& plan_;
  bool is_outline_;
  const Perform& perform_;
  std::unique_ptr<TimeTiles> tiles_;  ///< While it is set, launches wait there.
  const Perform launch_ = [this](std::size_t task, const step::Work& work) {
    if (tiles_) {
      tiles_->add(task, work);
    } else {
      perform_(task, work);
    }
  };
  Temporaries temporaries_;
  TaskRunner tasks_;
  ArrayStore arrays_;
  const Rehearsal* rehearsal_ = nullptr;         ///< While it is under way.
  bool is_checked_ = false;                      ///< By a rehearsal.
  std::map<std::size_t, PendingCheck> pending_;  ///< By task.
  std::set<std::size_t> passed_;                 ///< The loop-invariant checks that have run.
};

}  // namespace

void run_job(Job& job, const Perform& perform) { Runner(job, perform).run(); }

void run_block(Job& job, const Perform& perform, const Block& block) {
  Runner(job, perform).run(block);
}

}  // namespace gridjit::run
