#include "engine/run/runner.hpp"

#include <numeric>
#include <ranges>
#include <set>

#include "engine/ir/interpreter.hpp"
#include "engine/ranges/bounds.hpp"
#include "engine/run/arguments.hpp"
#include "engine/run/hazards.hpp"
#include "engine/run/peeling.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::run {
namespace {

using Direction = backends::DeviceMemory::Direction;

/// A task is cut into slabs until the reductions that it needs fit in this.
constexpr double kMostReducedBytes = 16 << 20;

/// Of a point, in a call's progress.
double weight_of(const fuse::Task& task) { return static_cast<double>(task.step.graph.size()); }

class Runner {
 public:
  Runner(Job& job, const Perform& perform)
      : job_(job),
        tasks_(job.compiled.plan.tasks),
        is_outline_(job.memory == nullptr),
        perform_(perform),
        temporaries_(job.memory, job.queue.stream),
        box_(whole_box(job.ranges)) {
    // A lone task has no reductions, and a small call would feel these allocations.
    if (tasks_.size() > 1) {
      pitches_.resize(box_.size());
      reduced_.resize(tasks_.size());
    }
    for (std::size_t b = 0; b < job.arrays.size(); ++b) {
      is_unaligned_ =
          is_unaligned_ ||
          !job.arrays[b].is_aligned_to(dtype_size(ir::part_dtype(job.program.buffers[b].dtype)));
    }
  }

  void run() {
    const std::vector<fuse::LoopNest>& nests = job_.compiled.plan.nests;
    const std::optional<Rehearsal> rehearsal = is_outline_ ? std::nullopt : plan_rehearsal(job_);
    if (runtime::Monitor* monitor = runtime::Monitor::current();
        !is_outline_ && monitor != nullptr && monitor->reports_progress()) {
      double cost = 0;
      for (std::size_t p = 0; p < nests.size(); ++p) {
        if (job_.ranges.statements[nests[p].first].is_empty) continue;
        std::set<std::size_t> counted;
        cost += cost_of(nests[p].task, counted) * (rehearsal && rehearsal->stores[p] ? 2 : 1);
        if (rehearsal) counted.clear();
        for (const auto& [assignment, check] : nests[p].checks) cost += cost_of(check, counted);
      }
      monitor->expect(cost);
    }
    // Later statements too, so that this refusal comes before any out is written.
    if (nests.size() > 1) {
      for (const fuse::Task& task : tasks_) require_countable(task);
    }
    if (rehearsal) rehearse(*rehearsal);
    for (std::size_t p = 0, joined = 0; p < nests.size(); ++p) {
      if (p >= joined) joined = p + run_joint(p);
      run_nest(p, !rehearsal, p >= joined);
    }
  }

  void run(const Block& block) {
    box_ = block.box;
    for (const auto& [task, totals] : block.totals) reduced_[task].given = &totals;
    std::set<std::size_t> counted;
    if (runtime::Monitor* monitor = runtime::Monitor::current())
      monitor->expect(cost_of(block.task, counted));
    if (block.nest) {
      run_nest(*block.nest, true, true);
    } else {
      parameters_ = parameter_values(job_);
      run_task(block.task, block.output);
    }
  }

 private:
  /// A reduction's results for one box of the variables that it keeps.
  struct Reduced {
    std::optional<Box> box;
    Temporaries::Block block;
    std::size_t readers_left = 0;
    step::Destination layout;
    const step::Destination* given = nullptr;  ///< As in a Block.
  };

  [[nodiscard]] double points_of(const fuse::Task& task) const {
    double points = 1;
    for (const std::size_t variable : task.variables)
      points *= static_cast<double>(box_[variable].size());
    return points;
  }

  /// With the reductions that it needs, unless they are `counted` already.
  double cost_of(std::size_t id, std::set<std::size_t>& counted) const {
    if (!counted.insert(id).second) return 0;
    double cost = points_of(tasks_[id]) * weight_of(tasks_[id]);
    for (const std::size_t need : tasks_[id].needs) {
      if (reduced_[need].given == nullptr) cost += cost_of(need, counted);
    }
    return cost * static_cast<double>(iterations_of(tasks_[id]));
  }

  [[nodiscard]] std::int64_t iterations_of(const fuse::Task& task) const {
    if (!task.loop || is_outline_) return 1;
    return std::max<std::int64_t>(job_.ranges.quantities[task.loop->count], 1);
  }

  void require_countable(const fuse::Task& task) const {
    if (points_of(task) >= 0x1p62 && !is_outline_)
      throw Error(ErrorKind::Limit, "a reduction has too many terms; the limit is 2^62");
  }

  void rehearse(const Rehearsal& rehearsal) {
    const std::vector<Footprint> arrays = job_.arrays;
    std::vector<Temporaries::Block> copies;
    for (const std::size_t buffer : rehearsal.copies) {
      if (!arrays[buffer].is_empty())
        job_.arrays[buffer] = copy_of(arrays[buffer], copies.emplace_back());
    }
    for (std::size_t p = 0; p < rehearsal.stores.size(); ++p)
      run_nest(p, true, rehearsal.stores[p]);
    job_.arrays = arrays;
  }

  /// Gives its target memory if that is a new temporary, and afterwards takes back what has died.
  void run_nest(std::size_t p, bool checks, bool stores) {
    const fuse::LoopNest& nest = job_.compiled.plan.nests[p];
    const std::size_t target = job_.program.assignments[nest.first].target.buffer;
    if (!is_outline_ && !job_.program.buffers[target].result && !array_blocks_.contains(target)) {
      Footprint& array = job_.arrays[target];
      array.first =
          (array_blocks_[target] = temporaries_.take(array.is_empty() ? 0 : array.size())).data();
    }
    if (!job_.ranges.statements[nest.first].is_empty) run_tasks_of(p, checks, stores);
    for (const ir::Source source : job_.compiled.liveness.dying[p]) {
      if (job_.snapshots.erase(source) > 0) temporaries_.give_back(snapshot_blocks_[source]);
      release_if_dead(source.buffer, p);
    }
    release_if_dead(target, p);
  }

  /// Returns how many nests it has stored, from `p` on. That is none unless one task can do so.
  std::size_t run_joint(std::size_t p) {
    const std::optional<fuse::LoopNest::Joint>& joint = job_.compiled.plan.nests[p].joint;
    if (!joint) return 0;
    std::optional<step::Destination> output = locate_joint(job_, p, joint->nests, box_);
    if (!output || (!is_outline_ && has_hazards(job_, p, joint->nests))) return 0;
    begin_stores(tasks_[joint->task], output->strides);
    run_task(joint->task, std::move(*output));
    return joint->nests;
  }

  void begin_stores(const fuse::Task& task, const Strides& strides) {
    for (std::size_t i = 0; i < task.variables.size() && !pitches_.empty(); ++i)
      pitches_[task.variables[i]] = std::abs(strides[i]);
    if (!is_outline_) parameters_ = parameter_values(job_);
  }

  /// The reduction that can store its totals in the nest's target itself, if it is worth asking.
  [[nodiscard]] std::optional<std::size_t> stores_own_totals(std::size_t p) const {
    constexpr double kFewestPoints = 1024;
    const fuse::LoopNest& nest = job_.compiled.plan.nests[p];
    if (!nest.copies || is_unaligned_ || points_of(tasks_[nest.task]) < kFewestPoints ||
        reduced_[*nest.copies].given != nullptr || reduced_[*nest.copies].box ||
        (!is_outline_ && job_.may_overwrite_inputs && !endangered_by(job_, p, true).empty()))
      return std::nullopt;
    return nest.copies;
  }

  void release_if_dead(std::size_t buffer, std::size_t p) {
    const auto held = array_blocks_.find(buffer);
    if (held == array_blocks_.end() || job_.compiled.liveness.is_read_after(buffer, p)) return;
    temporaries_.give_back(held->second);
    array_blocks_.erase(held);
  }

  void run_tasks_of(std::size_t p, bool checks, bool stores) {
    const fuse::LoopNest& nest = job_.compiled.plan.nests[p];
    const fuse::Task& task = tasks_[nest.task];
    Footprint target = locate_target(job_, nest, box_);
    if (!is_outline_ && job_.may_overwrite_inputs && stores)
      take_snapshots(p, variable_to_cut(task).has_value());
    begin_stores(task, target.strides);
    for (const auto& [assignment, check] : nest.checks) {
      if (checks) run_check(job_.program.assignments[assignment], check);
    }
    step::Destination output{const_cast<std::byte*>(target.first), std::move(target.strides),
                             component_stride(job_, nest)};
    if (const std::optional<std::size_t> reduction = stores ? stores_own_totals(p) : std::nullopt) {
      Strides strides(tasks_[*reduction].variables.size());
      for (std::size_t i = 0; i < task.variables.size(); ++i)
        strides[tasks_[*reduction].index_of(task.variables[i])] = output.strides[i];
      run_task(*reduction, {output.data, std::move(strides),
                            task.step.parts() > 1 ? 8 : output.component_stride});
    } else if (stores) {
      run_task(nest.task, std::move(output));
    }
    for (Reduced& each : reduced_) {
      release(each);
    }
  }

  /// The copy lies in `block`, as far into a cache line as the array does.
  Footprint copy_of(Footprint array, Temporaries::Block& block) {
    const std::size_t skew = reinterpret_cast<std::uintptr_t>(array.begin()) % runtime::kCacheLine;
    block = temporaries_.take(skew + array.size());
    job_.memory->copy(block.data() + skew, array.bytes(), Direction::Within, job_.queue);
    array.first = block.data() + skew + (array.first - array.begin());
    return array;
  }

  void take_snapshots(std::size_t nest, bool in_slabs) {
    for (const ir::Source source : endangered_by(job_, nest, in_slabs))
      job_.snapshots.emplace(source, copy_of(job_.arrays[source.buffer], snapshot_blocks_[source]));
  }

  void run_check(const ir::Assignment& assignment, std::size_t check) {
    const fuse::Task& task = tasks_[check];
    const Box whole = box_;
    for (std::size_t i = 0; i < task.variables.size(); ++i) {
      ranges::Window& positions = box_[task.variables[i]];
      if (!ir::contains(task.step.graph[task.step.outputs[0]].indices, i))
        positions.end = positions.begin + 1;
    }
    compute_reduced(check);
    box_ = whole;
    if (is_outline_) return;
    const std::int64_t error = integer_at(reduced_[check].layout.data);
    if (error > 0)
      ranges::refuse_error_value(job_.program, assignment, error, job_.ranges, job_.text);
  }

  [[nodiscard]] double bytes_of(const fuse::Task& reduction) const {
    auto bytes = static_cast<double>(8 * reduction.step.outputs.size());
    for (const std::size_t variable : reduction.kept())
      bytes *= static_cast<double>(box_[variable].size());
    return bytes;
  }

  /// If the totals that the task needs are too large together, the outermost variable of the
  /// largest.
  [[nodiscard]] std::optional<std::size_t> variable_to_cut(const fuse::Task& task) const {
    double total = 0;
    double largest = 0;
    std::optional<std::size_t> chosen;
    for (const std::size_t need : task.needs) {
      if (reduced_[need].given != nullptr) continue;
      const double bytes = bytes_of(tasks_[need]);
      total += bytes;
      const std::vector<std::size_t> order = outermost_first(tasks_[need]);
      const auto cuttable = std::ranges::find_if(
          order, [&](std::size_t i) { return box_[tasks_[need].variables[i]].size() > 1; });
      if (bytes <= largest || cuttable == order.end()) continue;
      largest = bytes;
      chosen = tasks_[need].variables[*cuttable];
    }
    return total > kMostReducedBytes ? chosen : std::nullopt;
  }

  /// Its kept indices by falling stride in the nest's output, which its totals then share.
  [[nodiscard]] std::vector<std::size_t> outermost_first(const fuse::Task& reduction) const {
    std::vector<std::size_t> order(reduction.kept().size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{},
                             [&](std::size_t i) { return pitches_[reduction.variables[i]]; });
    return order;
  }

  void compute_reduced(std::size_t id) {
    const fuse::Task& task = tasks_[id];
    Reduced& reduced = reduced_[id];
    Box kept;
    kept.reserve(task.kept().size());
    for (const std::size_t variable : task.kept()) kept.push_back(box_[variable]);
    const Box& served = task.follows_mask ? box_ : kept;
    if (reduced.box == served) return;
    if (reduced.given != nullptr) {
      reduced.layout = *reduced.given;
      for (std::size_t i = 0; i < kept.size(); ++i)
        reduced.layout.data = moved(reduced.layout.data, kept[i].begin, reduced.layout.strides[i]);
      return;
    }
    reduced.layout = {nullptr, Strides(task.variables.size()), 8};
    const std::vector<std::size_t> order = outermost_first(task);
    for (std::size_t i = order.size(); i-- > 0;) {
      reduced.layout.strides[order[i]] = reduced.layout.component_stride;
      reduced.layout.component_stride *= kept[order[i]].size();
    }
    // Memory is taken last, or a chain of reductions would hold all of its links at once.
    const std::optional<std::size_t> cut = task.loop ? std::nullopt : prepare(task);
    const std::size_t bytes =
        static_cast<std::size_t>(reduced.layout.component_stride) * task.step.outputs.size();
    if (bytes > reduced.block.bytes && !is_outline_) {
      temporaries_.give_back(reduced.block);
      reduced.block = temporaries_.take(bytes);
    }
    reduced.layout.data = reduced.block.data();
    reduced.box = served;
    reduced.readers_left = job_.compiled.liveness.readers[id];
    if (task.loop) {
      run_loop(id, *task.loop);
    } else {
      run_prepared(id, cut, reduced.layout);
    }
  }

  /// Nothing is freed on the way, so a reduction that is loop-invariant runs once.
  void run_loop(std::size_t id, const fuse::SteppedLoop& loop) {
    const step::Destination& next = reduced_[id].layout;
    const std::size_t state_bytes = 8 * tasks_[loop.state].step.outputs.size();
    ++open_loops_;
    compute_reduced(loop.state);
    for (std::int64_t left = iterations_of(tasks_[id]); left > 0; --left) {
      for (const std::size_t reduction : loop.body) reduced_[reduction].box.reset();
      run_task(id, next);
      if (left == 1 || (loop.may_end_early && integer_at(next.data + state_bytes) == 0)) break;
      job_.memory->copy(reduced_[loop.state].layout.data, {next.data, state_bytes},
                        Direction::Within, job_.queue);
    }
    release(reduced_[loop.state]);  // It no longer has the first values.
    --open_loops_;
  }

  /// It waits for the device.
  [[nodiscard]] std::int64_t integer_at(const std::byte* address) const {
    std::int64_t value = 0;
    job_.memory->copy(&value, {address, sizeof value}, Direction::ToHost, job_.queue);
    return value;
  }

  /// Returns the variable to cut the task along, or else computes the reductions that it needs.
  std::optional<std::size_t> prepare(const fuse::Task& task) {
    if (const std::optional<std::size_t> cut = variable_to_cut(task)) return cut;
    const std::size_t cuts_before = cuts_made_;
    for (const std::size_t need : task.needs) compute_reduced(need);
    // One that ran in slabs has left those before it, if it shares them, at its last slab.
    if (cuts_made_ != cuts_before) {
      for (const std::size_t need : task.needs | std::views::reverse) compute_reduced(need);
    }
    return std::nullopt;
  }

  void run_task(std::size_t id, step::Destination output) {
    run_prepared(id, prepare(tasks_[id]), std::move(output));
  }

  void run_prepared(std::size_t id, std::optional<std::size_t> cut, step::Destination output) {
    const fuse::Task& task = tasks_[id];
    if (cut) {
      run_in_halves(id, *cut, std::move(output));
    } else {
      runtime::checkpoint();
      perform_in_parts(id, work_of(task, std::move(output)));
    }
    if (!is_outline_ && open_loops_ == 0) finish_reading(task, cut);
  }

  void perform_in_parts(std::size_t id, const step::Work& work) const {
    const std::optional<std::size_t> inner = tasks_[id].interior;
    const std::int64_t fewest = is_outline_ ? backends::DeviceMemory::kPointsWorthCalls
                                            : job_.memory->points_worth_launches();
    const std::optional<Box> interior =
        inner && work.points() >= fewest ? find_interior(job_, tasks_[*inner], box_) : std::nullopt;
    if (!inner || !interior) {
      perform_(id, work);
      return;
    }
    step::Work inside = work_of(tasks_[*inner], work.output);
    inside.weight = work.weight;
    peel(tasks_[*inner].step, std::move(inside), tasks_[id].step, work, *interior,
         [&](bool is_interior, const step::Work& part) {
           perform_(is_interior ? *inner : id, part);
         });
  }

  /// Counts the task off from the readers of its reductions, and frees those that have none left.
  /// One that the task's next slab will read again is counted after the last slab instead.
  void finish_reading(const fuse::Task& task, std::optional<std::size_t> cut) {
    const auto varies = [](const fuse::Task& of, std::size_t variable) {
      return of.follows_mask || of.index_of(variable) < of.variables.size();
    };
    for (const std::size_t need : task.needs) {
      const auto outlasts_slab = [&](std::size_t variable) {
        return varies(task, variable) && !varies(tasks_[need], variable);
      };
      if ((cut && !outlasts_slab(*cut)) || std::ranges::any_of(cuts_, outlasts_slab)) continue;
      if (reduced_[need].box && --reduced_[need].readers_left == 0) release(reduced_[need]);
    }
  }

  void release(Reduced& reduced) {
    temporaries_.give_back(reduced.block);
    reduced.box.reset();
  }

  void run_in_halves(std::size_t id, std::size_t cut, step::Destination output) {
    const fuse::Task& task = tasks_[id];
    cuts_.push_back(cut);
    ++cuts_made_;
    const std::size_t index = task.index_of(cut);
    const ranges::Window whole = box_[cut];
    const std::int64_t middle = whole.begin + whole.size() / 2;
    box_[cut].end = middle;
    run_task(id, output);
    if (!is_outline_) {
      box_[cut] = {middle, whole.end};
      output.data += (middle - whole.begin) * output.strides[index];
      output.accumulates = output.accumulates || ir::contains(task.step.reduced, index);
      run_task(id, std::move(output));
    }
    box_[cut] = whole;
    cuts_.pop_back();
  }

  [[nodiscard]] Footprint locate_reduced(const fuse::Task& reader, std::size_t id,
                                         std::size_t store) const {
    const step::Destination& layout = reduced_[id].layout;
    Footprint found{layout.of_output(tasks_[id].step, store), 8, {}, {}};
    for (const std::size_t variable : reader.variables) {
      const std::size_t index = tasks_[id].index_of(variable);
      found.strides.push_back(index < tasks_[id].kept().size() ? layout.strides[index] : 0);
    }
    return found;
  }

  [[nodiscard]] step::Work work_of(const fuse::Task& task, step::Destination output) const {
    step::Work work{.output = std::move(output),
                    .stride_sets = std::vector<Strides>(task.step.stride_sets),
                    .is_unaligned = is_unaligned_,
                    .order = job_.order,
                    .threads = job_.queue.threads,
                    .stream = job_.queue.stream,
                    .weight = weight_of(task),
                    .waits = job_.waits};
    work.box.reserve(task.variables.size());
    work.loads.reserve(task.accesses.size());
    for (const std::size_t variable : task.variables) {
      work.box.push_back(
          {box_[variable].begin, box_[variable].size(), job_.ranges.variables[variable].axis});
    }
    require_countable(task);
    for (std::size_t i = 0; i < task.accesses.size(); ++i) {
      const fuse::Access& access = task.accesses[i];
      Footprint found = access.task ? locate_reduced(task, *access.task, access.store)
                                    : locate(job_, task, access, box_);
      work.loads.push_back(found.first);
      work.stride_sets[task.step.loads[i].stride_set] = std::move(found.strides);
    }
    if (!is_outline_) work.uniforms = ir::evaluate_uniforms(task.step.graph, parameters_);
    return work;
  }

  Job& job_;
  const std::vector<fuse::Task>& tasks_;
  bool is_outline_;
  const Perform& perform_;
  Temporaries temporaries_;
  bool is_unaligned_ = false;
  Box box_;
  std::vector<std::int64_t> pitches_;  ///< By variable: its stride in the output, or 0.
  std::vector<Reduced> reduced_;       ///< By task.
  std::vector<ir::Bits> parameters_;
  std::vector<std::size_t> cuts_;  ///< The variables that are being run in slabs, outermost first.
  std::size_t cuts_made_ = 0;
  int open_loops_ = 0;
  std::map<std::size_t, Temporaries::Block> array_blocks_;  ///< By buffer.
  std::map<ir::Source, Temporaries::Block> snapshot_blocks_;
};

}  // namespace

void run_job(Job& job, const Perform& perform) { Runner(job, perform).run(); }

void run_block(Job& job, const Perform& perform, const Block& block) {
  Runner(job, perform).run(block);
}

}  // namespace gridjit::run
