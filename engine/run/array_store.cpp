#include "engine/run/array_store.hpp"

#include <ranges>

#include "engine/run/hazards.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::run {

Footprint ArrayStore::copy_of(Footprint array, Temporaries::Block& block) {
  const std::size_t skew = reinterpret_cast<std::uintptr_t>(array.begin()) % runtime::kCacheLine;
  block = temporaries_.take(skew + array.size());
  job_.memory->copy(block.data() + skew, array.bytes(), backends::DeviceMemory::Direction::Within,
                    job_.queue);
  array.first = block.data() + skew + (array.first - array.begin());
  return array;
}

void ArrayStore::provide(std::size_t nest) {
  const std::size_t target = assignment_of(nest).target.buffer;
  if (job_.program.buffers[target].result || array_blocks_.contains(target)) return;
  Footprint& array = job_.arrays[target];
  Temporaries::Block& block = array_blocks_[target];
  if (const std::optional<std::size_t> result = result_to_borrow(target)) {
    // It owns nothing, and has no bytes for another temporary.
    block.memory = {std::shared_ptr<void>(), const_cast<std::byte*>(job_.arrays[*result].first)};
  } else {
    block = temporaries_.take(array.is_empty() ? 0 : array.size());
  }
  array.first = block.data();
}

/// A loop's array can lie in the new result that it ends in. An out must wait, since it would lose
/// its values to an error or a stop.
std::optional<std::size_t> ArrayStore::result_to_borrow(std::size_t buffer) const {
  if (!job_.program.buffers[buffer].loop) return std::nullopt;
  const auto copy =
      std::ranges::find(job_.program.assignments, buffer, &ir::Assignment::copies_out);
  if (copy == job_.program.assignments.end()) return std::nullopt;
  const auto [result, version] = copy->target;
  const bool fits = job_.program.buffers[result].result && !job_.is_out(result) && version == 1 &&
                    job_.program.buffers[result].dtype == job_.program.buffers[buffer].dtype &&
                    std::ranges::equal(job_.ranges.buffers[result], job_.ranges.buffers[buffer], {},
                                       &ranges::Dimension::held, &ranges::Dimension::held);
  return fits ? std::optional(result) : std::nullopt;
}

bool ArrayStore::is_in_place(std::size_t nest) const {
  const ir::Assignment& copy = assignment_of(nest);
  return copy.copies_out && job_.memory != nullptr &&
         job_.arrays[*copy.copies_out].first == job_.arrays[copy.target.buffer].first;
}

void ArrayStore::protect(std::size_t nest, bool in_slabs, std::optional<std::size_t> joint) {
  if (open_.empty()) {
    for (const ir::Source source : endangered_by(job_, nest, in_slabs))
      job_.snapshots.emplace(source, copy_of(job_.arrays[source.buffer], snapshot_blocks_[source]));
    return;
  }
  auto swap = swaps_.find(nest);
  if (swap == swaps_.end())
    swap = swaps_.emplace(nest, plan_swap(nest, endangered_by(job_, nest, in_slabs, joint))).first;
  if (!swap->second.endangered.empty())
    swap_buffers(assignment_of(nest).target.buffer, swap->second);
}

ArrayStore::Swap ArrayStore::plan_swap(std::size_t nest, std::set<ir::Source> endangered) const {
  constexpr std::size_t kMostBoxes = 16;
  Swap swap{std::move(endangered)};
  if (swap.endangered.empty()) return swap;
  const ir::Assignment& own = assignment_of(nest);
  const std::size_t buffer = own.target.buffer;
  Box whole;
  for (const ranges::Dimension& dimension : job_.ranges.buffers[buffer])
    whole.push_back(dimension.held);
  // A diagonal does not fill its box.
  const auto is_repeated = [&](const ir::Target& place) {
    return place.variable &&
           std::ranges::count(own.left, place.variable, &ir::Target::variable) > 1;
  };
  const auto outside = [&](const Box& box) {
    return std::ranges::any_of(own.left, is_repeated)
               ? std::vector<Box>{box}
               : ranges::without({box}, elements_written(job_, own));
  };
  swap.uncovered = outside(whole);
  const ir::ArrayLoop& loop = job_.program.array_loops[open_.back()];
  for (std::size_t a = loop.first; a < loop.end; ++a) {
    const ir::Assignment& other = job_.program.assignments[a];
    if (other.target.buffer == buffer && !job_.ranges.statements[a].is_empty)
      std::ranges::copy(outside(elements_written(job_, other)), std::back_inserter(swap.stale));
  }
  if (swap.stale.size() > kMostBoxes) swap.stale = swap.uncovered;
  return swap;
}

void ArrayStore::swap_buffers(std::size_t buffer, const Swap& swap) {
  const Footprint old = job_.arrays[buffer];
  for (const ir::Source source : swap.endangered) job_.snapshots.emplace(source, old);
  std::vector<Temporaries::Block>& spares = spares_[buffer];
  auto spare = std::ranges::find_if(spares, [&](const Temporaries::Block& block) {
    return std::ranges::none_of(job_.snapshots | std::views::values,
                                [&](const Footprint& held) { return held.first == block.data(); });
  });
  const bool is_new = spare == spares.end();
  if (is_new) spare = spares.insert(spare, temporaries_.take(old.size()));
  std::swap(*spare, array_blocks_[buffer]);
  job_.arrays[buffer].first = array_blocks_[buffer].data();
  for (const Box& box : is_new ? swap.uncovered : swap.stale) copy_box(buffer, old, box);
}

void ArrayStore::copy_box(std::size_t buffer, const Footprint& from, const Box& box) const {
  static const AxisDefinition whole_numbers{};
  const std::size_t task = job_.compiled.plan.copiers.at(buffer);
  step::Work work{
      .output = {const_cast<std::byte*>(job_.arrays[buffer].first), from.strides},
      .loads = {from.first},
      .stride_sets = {from.strides},
      .uniforms = std::vector<ir::Bits>(job_.compiled.plan.tasks[task].step.graph.size()),
      .order = job_.order,
      .threads = job_.queue.threads,
      .stream = job_.queue.stream};
  for (std::size_t d = 0; d < box.size(); ++d) {
    const std::int64_t steps = box[d].begin - job_.ranges.buffers[buffer][d].held.begin;
    work.box.push_back({box[d].begin, box[d].size(), &whole_numbers});
    work.output.data = moved(work.output.data, steps, from.strides[d]);
    work.loads[0] = moved(work.loads[0], steps, from.strides[d]);
  }
  perform_(task, work);
}

/// An iteration may read again whatever the loop has not made itself.
void ArrayStore::release_after(std::size_t nest) {
  for (const ir::Source source : job_.compiled.liveness.dying[nest]) {
    if (!open_.empty() && job_.program.buffers[source.buffer].loop != open_.back()) continue;
    job_.snapshots.erase(source);
    if (const auto held = snapshot_blocks_.find(source); held != snapshot_blocks_.end())
      temporaries_.give_back(held->second);
    release_if_dead(source.buffer, nest);
  }
  release_if_dead(assignment_of(nest).target.buffer, nest);
}

void ArrayStore::release_if_dead(std::size_t buffer, std::size_t nest) {
  const auto held = array_blocks_.find(buffer);
  if (!open_.empty() || held == array_blocks_.end() ||
      job_.compiled.liveness.is_read_after(buffer, nest))
    return;
  // What has just been copied in is written again, even if nothing reads it.
  if (const std::optional<std::size_t> loop = job_.program.buffers[buffer].loop;
      loop && job_.compiled.plan.nests[nest].first < job_.program.array_loops[*loop].first)
    return;
  temporaries_.give_back(held->second);
  array_blocks_.erase(held);
  job_.arrays[buffer].first = nullptr;
}

void ArrayStore::open_loop(std::size_t loop) { open_.push_back(loop); }

void ArrayStore::start_iteration() {
  for (auto& [buffer, versions] : job_.clocks) {
    if (job_.program.buffers[buffer].loop == open_.back())
      std::ranges::fill(versions, std::array(versions[clock_versions_[buffer]]));
  }
}

void ArrayStore::close_loop(std::size_t first, std::size_t end) {
  start_iteration();
  const std::size_t loop = open_.back();
  // The next time that the loop runs, they would hold the uncovered elements of this one.
  for (auto& [buffer, spares] : spares_) {
    if (job_.program.buffers[buffer].loop != loop) continue;
    for (Temporaries::Block& block : std::exchange(spares, {})) temporaries_.give_back(block);
  }
  for (std::size_t nest = first; nest < end; ++nest) release_after(nest);
  open_.pop_back();
  for (std::size_t nest = first; nest < end; ++nest) release_after(nest);
}

void* ArrayStore::clock_to_set(ir::Source clock) {
  std::vector<std::array<ir::Bits, 2>>& versions = job_.clocks[clock.buffer];
  if (versions.empty()) {
    const auto is_own = [&](const ir::Assignment& each) {
      return each.target.buffer == clock.buffer;
    };
    versions.resize(
        1 + static_cast<std::size_t>(std::ranges::count_if(job_.program.assignments, is_own)));
  }
  clock_versions_[clock.buffer] = clock.version;
  return &versions[clock.version];
}

}  // namespace gridjit::run
