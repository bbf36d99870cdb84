#include "engine/run/task_runner.hpp"

#include <numeric>
#include <ranges>

#include "engine/backends/reference/executable.hpp"
#include "engine/ir/interpreter.hpp"
#include "engine/run/peeling.hpp"

namespace gridjit::run {
namespace {

/// A task is cut into slabs until the reductions that it needs fit in this.
constexpr double kMostReducedBytes = 16 << 20;

/// Of a point, in a call's progress.
double weight_of(const fuse::Task& task) { return static_cast<double>(task.step.graph.size()); }

}  // namespace

TaskRunner::TaskRunner(const Job& job, const Perform& perform, Temporaries& temporaries)
    : job_(job),
      tasks_(job.compiled.plan.tasks),
      is_outline_(job.memory == nullptr),
      perform_(perform),
      temporaries_(temporaries),
      box_(whole_box(job.ranges)) {
  // A lone task has no reductions, and a small call would feel these allocations.
  if (tasks_.size() > 1) {
    pitches_.resize(box_.size());
    reduced_.resize(tasks_.size());
  }
  for (std::size_t b = 0; b < job.arrays.size(); ++b) {
    is_unaligned_ = is_unaligned_ || !job.arrays[b].is_aligned_to(
                                         dtype_size(ir::part_dtype(job.program.buffers[b].dtype)));
  }
}

void TaskRunner::confine_to(const Block& block) {
  box_ = block.box;
  for (const auto& [task, totals] : block.totals) reduced_[task].given = &totals;
}

void TaskRunner::begin_nest(const fuse::Task& task, const Strides& strides) {
  for (std::size_t i = 0; i < strides.size() && !pitches_.empty(); ++i)
    pitches_[task.variables[i]] = std::abs(strides[i]);
  if (!is_outline_) parameters_ = parameter_values(job_);
}

void TaskRunner::end_nest() {
  for (Reduced& each : reduced_) release(each);
}

bool TaskRunner::store_totals(const fuse::Task& copy, std::size_t id,
                              const step::Destination& output) {
  constexpr double kFewestPoints = 1024;
  const fuse::Task& reduction = tasks_[id];
  if (is_unaligned_ || reduced_[id].given != nullptr || reduced_[id].box ||
      std::max(points_of(copy), reduction.spans.empty() ? 0 : points_of(reduction)) < kFewestPoints)
    return false;
  step::Destination totals{output.data, Strides(reduction.variables.size()),
                           copy.step.parts() > 1 ? 8 : output.component_stride};
  for (std::size_t i = 0; i < reduction.kept().size(); ++i)
    totals.strides[i] = output.strides[copy.index_of(reduction.variables[i])];
  totals.cells = 1;
  for (const auto [variable, reader] : reduction.spans | std::views::reverse) {
    const ranges::Window whole = job_.ranges.variables[variable].positions;
    const std::int64_t stride = output.strides[copy.index_of(reader)];
    if (box_[reader] != whole || (reduction.step.scatters() && stride != 8 * totals.cells))
      return false;
    if (reduction.step.scans()) totals.strides.back() = stride;
    totals.cells *= whole.size();
  }
  run_task(id, std::move(totals));
  return true;
}

void TaskRunner::run_check(std::size_t id, std::byte* error, bool accumulates) {
  const fuse::Task& task = tasks_[id];
  const Box whole = box_;
  for (std::size_t i = 0; i < task.variables.size(); ++i) {
    ranges::Window& positions = box_[task.variables[i]];
    if (!ir::contains(task.step.graph[task.step.outputs[0]].indices, i))
      positions.end = positions.begin + 1;
  }
  run_task(id, {error, Strides(task.variables.size()), 8, accumulates});
  box_ = whole;
}

void TaskRunner::run_on_host(std::size_t id, void* output) const {
  reference::make_executable(tasks_[id].step)
      ->run(work_of(tasks_[id], {static_cast<std::byte*>(output)}));
}

double TaskRunner::points_of(const fuse::Task& task) const {
  double points = 1;
  for (const std::size_t variable : task.variables)
    points *= static_cast<double>(box_[variable].size());
  return points;
}

double TaskRunner::cost_of(std::size_t id, std::set<std::size_t>& counted) const {
  if (!counted.insert(id).second) return 0;
  double cost = points_of(tasks_[id]) * weight_of(tasks_[id]);
  for (const std::size_t need : tasks_[id].needs) {
    if (reduced_[need].given == nullptr) cost += cost_of(need, counted);
  }
  return cost * static_cast<double>(iterations_of(tasks_[id]));
}

std::int64_t TaskRunner::iterations_of(const fuse::Task& task) const {
  if (!task.loop || is_outline_) return 1;
  return std::max<std::int64_t>(job_.ranges.quantities[task.loop->count], 1);
}

void TaskRunner::require_countable(const fuse::Task& task) const {
  if (points_of(task) >= 0x1p62 && !is_outline_)
    throw Error(ErrorKind::Limit, "a reduction has too many terms; the limit is 2^62");
}

double TaskRunner::bytes_of(const fuse::Task& reduction) const {
  auto bytes = static_cast<double>(8 * reduction.step.planes());
  for (const fuse::Task::Span& span : reduction.spans)
    bytes *= static_cast<double>(job_.ranges.variables[span.variable].positions.size());
  for (const std::size_t variable : reduction.kept())
    bytes *= static_cast<double>(box_[variable].size());
  return bytes;
}

/// If the totals that the task needs are too large together, the outermost variable of the
/// largest.
std::optional<std::size_t> TaskRunner::variable_to_cut(const fuse::Task& task) const {
  double total = 0;
  double largest = 0;
  std::optional<std::size_t> chosen;
  for (const std::size_t need : task.needs) {
    if (reduced_[need].given != nullptr) continue;
    // No slab would make the totals of a scatter, or of a scan along its only index, any smaller.
    if (!tasks_[need].spans.empty() && tasks_[need].kept().empty()) continue;
    const double bytes = bytes_of(tasks_[need]);
    total += bytes;
    const std::vector<std::size_t> order = outermost_first(tasks_[need]);
    const auto cuttable = std::ranges::find_if(order, [&](std::size_t i) {
      const std::size_t variable = tasks_[need].variables[i];
      return i < tasks_[need].kept().size() && box_[variable].size() > 1 &&
             (!task.step.scans() || variable != task.variables.back());
    });
    if (bytes <= largest || cuttable == order.end()) continue;
    largest = bytes;
    chosen = tasks_[need].variables[*cuttable];
  }
  return total > kMostReducedBytes ? chosen : std::nullopt;
}

/// The indices along which it writes, by falling stride in the nest's output, which its totals then
/// share.
std::vector<std::size_t> TaskRunner::outermost_first(const fuse::Task& reduction) const {
  const std::size_t kept = reduction.kept().size();
  std::vector<std::size_t> order(kept + (reduction.step.scans() ? 1 : 0));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) {
    return pitches_[i < kept ? reduction.variables[i] : reduction.spans[0].reader];
  });
  return order;
}

/// Dense, and at no address yet.
void TaskRunner::lay_out(std::size_t id) {
  const fuse::Task& task = tasks_[id];
  if (!task.spans.empty() && bytes_of(task) >= 0x1p62)
    throw Error(ErrorKind::Limit, "there are too many bins or running totals to hold");
  step::Destination& layout = reduced_[id].layout = {nullptr, Strides(task.variables.size()), 8};
  const std::vector<std::size_t> order = outermost_first(task);
  for (const std::size_t i : order | std::views::reverse) {
    layout.strides[i] = layout.component_stride;
    layout.component_stride *= box_[task.variables[i]].size();
  }
  if (task.step.scans()) layout.strides.push_back(layout.strides.back());
  if (!task.step.scatters()) return;
  layout.strides.resize(task.variables.size() + task.spans.size());
  for (std::size_t s = task.spans.size(); s-- > 0;) {
    layout.strides[task.variables.size() + s] = layout.component_stride;
    layout.component_stride *= job_.ranges.variables[task.spans[s].variable].positions.size();
  }
  layout.cells = layout.component_stride / 8;
}

void TaskRunner::compute_reduced(std::size_t id) {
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
  // A scatter runs over some of its reader's variables, of which a slab has only a part.
  const Box outer = task.step.scatters() ? box_ : Box();
  for (const fuse::Task::Span& span : task.spans)
    box_[span.variable] = job_.ranges.variables[span.variable].positions;
  lay_out(id);
  // Memory is taken last, or a chain of reductions would hold all of its links at once.
  const std::optional<std::size_t> cut = task.loop ? std::nullopt : prepare(task);
  const std::size_t bytes =
      static_cast<std::size_t>(reduced.layout.component_stride) * task.step.planes();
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
    step::Destination output = reduced.layout;
    output.strides.resize(task.variables.size());
    run_prepared(id, cut, std::move(output));
  }
  if (!outer.empty()) box_ = outer;
}

/// Nothing is freed on the way, so a reduction that is loop-invariant runs once.
void TaskRunner::run_loop(std::size_t id, const fuse::SteppedLoop& loop) {
  const step::Destination& next = reduced_[id].layout;
  const std::size_t state_bytes = 8 * tasks_[loop.state].step.outputs.size();
  ++open_loops_;
  compute_reduced(loop.state);
  for (std::int64_t left = iterations_of(tasks_[id]); left > 0; --left) {
    for (const std::size_t reduction : loop.body) reduced_[reduction].box.reset();
    run_task(id, next);
    if (left == 1 || (loop.may_end_early && integer_at(next.data + state_bytes) == 0)) break;
    job_.memory->copy(reduced_[loop.state].layout.data, {next.data, state_bytes},
                      backends::DeviceMemory::Direction::Within, job_.queue);
  }
  release(reduced_[loop.state]);  // It no longer has the first values.
  --open_loops_;
}

std::int64_t TaskRunner::integer_at(const std::byte* address) const {
  std::int64_t value = 0;
  job_.memory->copy(&value, {address, sizeof value}, backends::DeviceMemory::Direction::ToHost,
                    job_.queue);
  return value;
}

/// Returns the variable to cut the task along, or else computes the reductions that it needs.
std::optional<std::size_t> TaskRunner::prepare(const fuse::Task& task) {
  if (const std::optional<std::size_t> cut = variable_to_cut(task)) return cut;
  const std::size_t cuts_before = cuts_made_;
  for (const std::size_t need : task.needs) compute_reduced(need);
  // One that ran in slabs has left those before it, if it shares them, at its last slab.
  if (cuts_made_ != cuts_before) {
    for (const std::size_t need : task.needs | std::views::reverse) compute_reduced(need);
  }
  return std::nullopt;
}

void TaskRunner::run_task(std::size_t id, step::Destination output) {
  run_prepared(id, prepare(tasks_[id]), std::move(output));
}

void TaskRunner::run_prepared(std::size_t id, std::optional<std::size_t> cut,
                              step::Destination output) {
  const fuse::Task& task = tasks_[id];
  if (cut) {
    run_in_halves(id, *cut, std::move(output));
  } else {
    runtime::checkpoint();
    perform_in_parts(id, work_of(task, std::move(output)));
  }
  if (!is_outline_ && open_loops_ == 0) finish_reading(task, cut);
}

void TaskRunner::perform_in_parts(std::size_t id, const step::Work& work) const {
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
  peel(
      tasks_[*inner].step, std::move(inside), tasks_[id].step, work, *interior,
      [&](bool is_interior, const step::Work& part) { perform_(is_interior ? *inner : id, part); });
}

/// Counts the task off from the readers of its reductions, and frees those that have none left.
/// One that the task's next slab will read again is counted after the last slab instead.
void TaskRunner::finish_reading(const fuse::Task& task, std::optional<std::size_t> cut) {
  const auto varies = [](const fuse::Task& of, std::size_t variable) {
    return of.follows_mask || (of.index_of(variable) < of.variables.size() && !of.step.scatters());
  };
  for (const std::size_t need : task.needs) {
    const auto outlasts_slab = [&](std::size_t variable) {
      return (task.step.scatters() || varies(task, variable)) && !varies(tasks_[need], variable);
    };
    if ((cut && !outlasts_slab(*cut)) || std::ranges::any_of(cuts_, outlasts_slab)) continue;
    if (reduced_[need].box && --reduced_[need].readers_left == 0) release(reduced_[need]);
  }
}

void TaskRunner::release(Reduced& reduced) {
  temporaries_.give_back(reduced.block);
  reduced.box.reset();
}

void TaskRunner::run_in_halves(std::size_t id, std::size_t cut, step::Destination output) {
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
    output.accumulates =
        output.accumulates || task.step.scatters() || ir::contains(task.step.reduced, index);
    run_task(id, std::move(output));
  }
  box_[cut] = whole;
  cuts_.pop_back();
}

Footprint TaskRunner::locate_reduced(const fuse::Task& reader, std::size_t id,
                                     std::size_t store) const {
  const step::Destination& layout = reduced_[id].layout;
  Footprint found{layout.of_output(tasks_[id].step, store), 8, {}, {}};
  const fuse::Task& task = tasks_[id];
  for (const std::size_t variable : reader.variables) {
    const std::size_t index = task.index_of(variable);
    found.strides.push_back(index < task.kept().size() ? layout.strides[index] : 0);
  }
  for (std::size_t s = 0; s < task.spans.size(); ++s) {
    const auto [variable, picker] = task.spans[s];
    const std::int64_t stride = layout.strides[task.variables.size() + s];
    found.strides[reader.index_of(picker)] += stride;
    found.move(box_[picker].begin - job_.ranges.variables[variable].positions.begin, stride);
  }
  return found;
}

step::Work TaskRunner::work_of(const fuse::Task& task, step::Destination output) const {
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

}  // namespace gridjit::run
