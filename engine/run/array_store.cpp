#include "engine/run/array_store.hpp"

#include <ranges>
#include <utility>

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
  Footprint& array = job_.arrays[target];
  const auto take = [&] { return temporaries_.take(array.is_empty() ? 0 : array.size()); };
  if (!job_.program.buffers[target].loop) {
    if (!job_.program.buffers[target].result && !array_blocks_.contains(target))
      array.first = (array_blocks_[target] = take()).data();
    return;
  }
  // A loop that runs again starts a new lineage.
  if (job_.program.enters_loop(plan_.nests[nest].first)) {
    array.first = nullptr;
    release_spares(target);
  }
  if (array.first != nullptr) return;
  const std::optional<std::size_t> result = result_to_borrow(target);
  // A result's block owns nothing, and has no bytes for another temporary.
  Temporaries::Block block =
      result ? Temporaries::Block{{std::shared_ptr<void>(),
                                   const_cast<std::byte*>(job_.arrays[*result].first)}}
             : take();
  array.first = block.data();
  blocks_of(target).push_back({std::move(block), ++lineages_});
}

/// A loop's array can lie in the result that it ends in, if no other that is needed may come to
/// lie there. So it can in an out, unless an error or a stop would then lose the caller's data.
std::optional<std::size_t> ArrayStore::result_to_borrow(std::size_t buffer) const {
  std::optional<std::size_t> found;
  for (const fuse::LoopNest& nest : plan_.nests) {
    const ir::Assignment& copy = job_.program.assignments[nest.first];
    if (!copy.copies_out || nest.is_dead ||
        plan_.families.at(*copy.copies_out) != plan_.families.at(buffer))
      continue;
    const auto [result, version] = copy.target;
    if (copy.copies_out != buffer || !job_.program.buffers[result].result ||
        (job_.is_out(result) && !may_write_early(job_, result)) ||
        job_.arrays[result].strides != job_.arrays[buffer].strides || version != 1 ||
        job_.program.buffers[result].dtype != job_.program.buffers[buffer].dtype ||
        !std::ranges::equal(job_.ranges.buffers[result], job_.ranges.buffers[buffer], {},
                            &ranges::Dimension::held, &ranges::Dimension::held) ||
        !std::ranges::equal(elements_written(job_, copy), job_.ranges.buffers[buffer], {}, {},
                            &ranges::Dimension::held))
      return std::nullopt;
    found = result;
  }
  return found;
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
  const std::size_t buffer = assignment_of(nest).target.buffer;
  auto swap = swaps_.find(nest);
  if (swap == swaps_.end()) {
    // The first iteration shares the least memory, so no later one has a hazard that it lacks.
    swap = swaps_.emplace(nest, plan_swap(nest, joint.value_or(nest))).first;
    swap->second.has_hazard = !endangered_by(job_, nest, in_slabs, joint).empty();
  }
  if (swap->second.has_hazard || count_users(buffer, job_.arrays[buffer].first) > 1)
    swap_buffers(nest, swap->second);
}

void ArrayStore::rename(std::size_t nest, std::size_t next) {
  Footprint& array = job_.arrays[assignment_of(nest).target.buffer];
  if (!swaps_.contains(nest)) swaps_.emplace(nest, plan_swap(nest, next));
  for (const ir::Source source : swaps_[nest].still_read) job_.snapshots.emplace(source, array);
  array.first = job_.array_of(plan_.nests[nest].renames.value_or(ir::Source())).first;
}

std::size_t ArrayStore::count_users(std::size_t buffer, const std::byte* address) const {
  std::size_t users = 0;
  for (const auto& [other, family] : plan_.families) {
    if (family == plan_.families.at(buffer) && job_.arrays[other].first == address) ++users;
  }
  for (const auto& [source, snapshot] : job_.snapshots) users += snapshot.first == address ? 1 : 0;
  return users;
}

ArrayStore::Swap ArrayStore::plan_swap(std::size_t nest, std::size_t next) const {
  constexpr std::size_t kMostBoxes = 16;
  const ir::Assignment& own = assignment_of(nest);
  const std::size_t buffer = own.target.buffer;
  const ir::ArrayLoop& loop =
      job_.program.array_loops[job_.program.buffers[buffer].loop.value_or(0)];
  Swap swap;
  for (std::size_t p = next; p < plan_.nest_at(loop.end); ++p) {
    if (plan_.nests[p].is_dead) continue;
    for (const ir::Source source : sources_of_nest(plan_, plan_.nests[p])) {
      if (source.buffer == buffer && source.version < own.target.version)
        swap.still_read.insert(source);
    }
  }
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
  for (std::size_t p = plan_.nest_at(loop.first); p < plan_.nest_at(loop.end); ++p) {
    const fuse::LoopNest& other = plan_.nests[p];
    if (!other.renames && !job_.ranges.statements[other.first].is_empty &&
        plan_.families.at(assignment_of(p).target.buffer) == plan_.families.at(buffer))
      std::ranges::copy(outside(elements_written(job_, assignment_of(p))),
                        std::back_inserter(swap.stale));
  }
  if (swap.stale.size() > kMostBoxes) swap.stale = swap.uncovered;
  return swap;
}

void ArrayStore::swap_buffers(std::size_t nest, const Swap& swap) {
  const std::size_t buffer = assignment_of(nest).target.buffer;
  const Footprint old = job_.arrays[buffer];
  for (const ir::Source source : swap.still_read) job_.snapshots.emplace(source, old);
  std::vector<Shared>& blocks = blocks_of(buffer);
  const auto address_of = [](const Shared& each) { return each.block.data(); };
  const std::size_t lineage = std::ranges::find(blocks, old.first, address_of)->lineage;
  auto spare = std::ranges::find_if(blocks, [&](const Shared& each) {
    const auto is_here = [&](ir::Source source) {
      return job_.snapshots.contains(source) && job_.snapshots.at(source).first == address_of(each);
    };
    return std::cmp_equal(count_users(buffer, address_of(each)),
                          std::ranges::count_if(plan_.nests[nest].may_replace, is_here));
  });
  if (spare == blocks.end())
    spare = blocks.insert(spare, {temporaries_.take(old.size()), ++lineages_});
  job_.arrays[buffer].first = address_of(*spare);
  const bool is_related = std::exchange(spare->lineage, lineage) == lineage;
  for (const Box& box : is_related ? swap.stale : swap.uncovered) copy_box(buffer, old, box);
}

void ArrayStore::copy_box(std::size_t buffer, const Footprint& from, const Box& box) const {
  static const AxisDefinition whole_numbers{};
  const std::size_t task = plan_.copiers.at(buffer);
  step::Work work{.output = {const_cast<std::byte*>(job_.arrays[buffer].first), from.strides},
                  .loads = {from.first},
                  .stride_sets = {from.strides},
                  .uniforms = std::vector<ir::Bits>(plan_.tasks[task].step.graph.size()),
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
  if (!open_.empty() || job_.compiled.liveness.is_read_after(buffer, nest)) return;
  if (const auto held = array_blocks_.find(buffer); held != array_blocks_.end()) {
    temporaries_.give_back(held->second);
    array_blocks_.erase(held);
    job_.arrays[buffer].first = nullptr;
  }
  // What has just been copied in is written again, even if nothing reads it.
  const std::optional<std::size_t> loop = job_.program.buffers[buffer].loop;
  if (!loop || plan_.nests[nest].first < job_.program.array_loops[*loop].first) return;
  job_.arrays[buffer].first = nullptr;
  release_spares(buffer);
}

void ArrayStore::release_spares(std::size_t buffer) {
  std::vector<Shared>& blocks = blocks_of(buffer);
  for (Shared& each : blocks) {
    if (count_users(buffer, each.block.data()) == 0) temporaries_.give_back(each.block);
  }
  std::erase_if(blocks, [](const Shared& each) { return each.block.data() == nullptr; });
}

void ArrayStore::start_iteration() {
  for (auto& [buffer, versions] : job_.clocks) {
    if (job_.program.buffers[buffer].loop == open_.back())
      std::ranges::fill(versions, std::array(versions[clock_versions_[buffer]]));
  }
}

void ArrayStore::close_loop(std::size_t first, std::size_t end) {
  start_iteration();
  for (std::size_t nest = first; nest < end; ++nest) release_after(nest);
  open_.pop_back();
  for (std::size_t nest = first; nest < end; ++nest) {
    release_after(nest);
    release_spares(assignment_of(nest).target.buffer);
  }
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
