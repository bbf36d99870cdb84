#include "engine/run/runner.hpp"

#include <numeric>
#include <set>

#include "engine/ir/interpreter.hpp"
#include "engine/ranges/bounds.hpp"
#include "engine/run/addresses.hpp"
#include "engine/run/hazards.hpp"
#include "engine/run/parameters.hpp"
#include "engine/run/rehearsal.hpp"

namespace gridjit::run {
namespace {

using Perform = std::function<void(std::size_t, step::Work&)>;

/// A task is cut into slabs until the reductions that it needs fit in this.
constexpr double kMostReducedBytes = 16 << 20;

/// Of a point, in a call's progress.
double weight_of(const fuse::Task& task) { return static_cast<double>(task.step.graph.size()); }

class Runner {
 public:
  Runner(Job& job, bool is_outline, Perform perform)
      : job_(job),
        tasks_(job.compiled.passes.tasks),
        is_outline_(is_outline),
        perform_(std::move(perform)),
        box_(whole_box(job.ranges)),
        pitches_(box_.size()),
        reduced_(tasks_.size()) {
    for (std::size_t b = 0; b < job.arrays.size() && job.workspace.device.is_cuda(); ++b) {
      is_unaligned_ =
          is_unaligned_ ||
          !job.arrays[b].is_aligned_to(dtype_size(ir::part_dtype(job.program.buffers[b].dtype)));
    }
  }

  void run() {
    const std::vector<fuse::Pass>& passes = job_.compiled.passes.passes;
    const std::optional<Rehearsal> rehearsal = is_outline_ ? std::nullopt : plan_rehearsal(job_);
    if (job_.monitor != nullptr && job_.monitor->reports_progress()) {
      double cost = 0;
      for (std::size_t p = 0; p < passes.size(); ++p) {
        if (job_.ranges.is_empty[passes[p].first]) continue;
        std::set<std::size_t> counted;
        cost += cost_of(passes[p].task, counted) * (rehearsal && rehearsal->stores[p] ? 2 : 1);
        if (rehearsal) counted.clear();
        for (const auto& [assignment, check] : passes[p].checks) cost += cost_of(check, counted);
      }
      job_.monitor->expect(cost);
    }
    // Later statements too, so that this refusal comes before any out is written.
    if (passes.size() > 1) {
      for (const fuse::Task& task : tasks_) require_countable(task);
    }
    if (rehearsal) rehearse(*rehearsal);
    for (std::size_t p = 0; p < passes.size(); ++p) run_pass(p, !rehearsal, true);
  }

  void run(const Block& block) {
    box_ = block.box;
    for (const auto& [task, totals] : block.totals) reduced_[task].given = &totals;
    if (std::set<std::size_t> counted; job_.monitor != nullptr)
      job_.monitor->expect(cost_of(block.task, counted));
    if (block.pass) {
      run_pass(*block.pass, true, true);
    } else {
      parameters_ = parameter_values(job_);
      run_task(block.task, block.output);
    }
  }

 private:
  /// A reduction's results for one box of the variables that it keeps.
  struct Reduced {
    std::optional<Box> box;
    std::shared_ptr<void> memory;
    std::int64_t capacity = 0;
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
    if (reduced_[id].given != nullptr || !counted.insert(id).second) return 0;
    double cost = points_of(tasks_[id]) * weight_of(tasks_[id]);
    for (const std::size_t need : tasks_[id].needs) cost += cost_of(need, counted);
    return cost;
  }

  void require_countable(const fuse::Task& task) const {
    if (points_of(task) >= 0x1p62 && !is_outline_)
      throw Error(ErrorKind::Limit, "a reduction has too many terms; the limit is 2^62");
  }

  void rehearse(const Rehearsal& rehearsal) {
    const std::vector<Footprint> arrays = job_.arrays;
    for (const std::size_t buffer : rehearsal.copies) {
      if (!arrays[buffer].is_empty()) job_.arrays[buffer] = copy_of(arrays[buffer]);
    }
    for (std::size_t p = 0; p < rehearsal.stores.size(); ++p)
      run_pass(p, true, rehearsal.stores[p]);
    job_.arrays = arrays;
    job_.snapshots.clear();
    copies_.clear();
  }

  void run_pass(std::size_t p, bool checks, bool stores) {
    const fuse::Pass& pass = job_.compiled.passes.passes[p];
    if (job_.ranges.is_empty[pass.first]) return;
    const fuse::Task& task = tasks_[pass.task];
    const Footprint target = locate_target(job_, pass, box_);
    for (std::size_t i = 0; i < task.variables.size(); ++i)
      pitches_[task.variables[i]] = std::abs(target.strides[i]);
    if (!is_outline_) {
      if (job_.may_overwrite_inputs && stores) take_snapshots(p, variable_to_cut(task).has_value());
      parameters_ = parameter_values(job_);
    }
    for (const auto& [assignment, check] : pass.checks) {
      if (checks) run_check(job_.program.assignments[assignment], check);
    }
    if (stores) {
      run_task(pass.task, {const_cast<std::byte*>(target.first), target.strides,
                           component_stride(job_, pass)});
    }
    for (Reduced& each : reduced_) each = {};
  }

  Footprint copy_of(Footprint array) {
    copies_.push_back(job_.workspace.copy_of({array.begin(), array.size()}));
    array.first =
        static_cast<const std::byte*>(copies_.back().get()) + (array.first - array.begin());
    return array;
  }

  void take_snapshots(std::size_t pass, bool in_slabs) {
    for (const ir::Source source : endangered_by(job_, pass, in_slabs))
      job_.snapshots.emplace(source, copy_of(job_.arrays[source.buffer]));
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
    const std::int64_t fault =
        is_outline_ ? 0 : job_.workspace.read_integer(reduced_[check].layout.data);
    if (fault > 0) ranges::refuse_fault(job_.program, assignment, fault, job_.ranges, job_.text);
  }

  [[nodiscard]] double bytes_of(const fuse::Task& reduction) const {
    auto bytes = static_cast<double>(8 * reduction.step.outputs.size());
    for (const std::size_t variable : reduction.kept())
      bytes *= static_cast<double>(box_[variable].size());
    return bytes;
  }

  /// The outermost of the largest reduction, if they are too large together.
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

  /// Its kept indices, in the order of the output that they end up in.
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
    const std::int64_t bytes = reduced.layout.component_stride * std::ssize(task.step.outputs);
    if (bytes > reduced.capacity && !is_outline_) {
      reduced.memory.reset();
      reduced.memory = job_.workspace.allocate(static_cast<std::size_t>(reduced.capacity = bytes));
    }
    reduced.layout.data = static_cast<std::byte*>(reduced.memory.get());
    reduced.box = served;
    run_task(id, reduced.layout);
  }

  void run_task(std::size_t id, step::Destination output) {
    const fuse::Task& task = tasks_[id];
    const std::optional<std::size_t> cut = variable_to_cut(task);
    if (!cut) {
      for (const std::size_t need : task.needs) compute_reduced(need);
      step::Work work = work_of(task, std::move(output));
      if (!is_outline_) work.uniforms = ir::evaluate_uniforms(task.step.graph, parameters_);
      perform_(id, work);
      return;
    }
    const std::size_t index = task.index_of(*cut);
    const ranges::Window whole = box_[*cut];
    const std::int64_t middle = whole.begin + whole.size() / 2;
    box_[*cut].end = middle;
    run_task(id, output);
    if (!is_outline_) {
      box_[*cut] = {middle, whole.end};
      output.data += (middle - whole.begin) * output.strides[index];
      output.accumulates = output.accumulates || ir::contains(task.step.reduced, index);
      run_task(id, std::move(output));
    }
    box_[*cut] = whole;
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
                    .threads = job_.workspace.threads,
                    .stream = job_.workspace.stream};
    if (runtime::Monitor* monitor = job_.monitor) {
      work.advance = [monitor, weight = weight_of(task)](double points) {
        monitor->advance(points * weight);
      };
      work.waits = job_.waits;
    }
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
    return work;
  }

  Job& job_;
  const std::vector<fuse::Task>& tasks_;
  bool is_outline_;
  Perform perform_;
  bool is_unaligned_ = false;
  Box box_;
  std::vector<std::int64_t> pitches_;  ///< By variable: its stride in the output, or 0.
  std::vector<Reduced> reduced_;       ///< By task.
  std::vector<ir::Bits> parameters_;
  std::vector<std::shared_ptr<void>> copies_;
};

Runner runner_for(Job& job, const Toolchain& toolchain) {
  return {job, false, [&](std::size_t task, const step::Work& work) {
            if (work.advance) work.advance(0);
            job.compiled.steps[task].executable(toolchain, job.workspace.device, work)->run(work);
          }};
}

}  // namespace

void run_job(Job& job, const Toolchain& toolchain) { runner_for(job, toolchain).run(); }

void run_block(Job& job, const Toolchain& toolchain, const Block& block) {
  runner_for(job, toolchain).run(block);
}

void outline_job(Job& job, const std::function<void(std::size_t, const step::Work&)>& visit) {
  Runner(job, true, visit).run();
}

}  // namespace gridjit::run
