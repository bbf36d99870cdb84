#include "engine/run/addresses.hpp"

namespace gridjit::run {
namespace {

/// A shift past every address is never followed, but must not overflow either.
struct Address {
  std::uint64_t value;

  void add(std::int64_t steps, std::int64_t stride) {
    value += static_cast<std::uint64_t>(steps) * static_cast<std::uint64_t>(stride);
  }
};

Footprint at_rest(const Footprint& array, const plan::Task& task, const Box& box) {
  Footprint found{array.first, array.element, {}, Strides(task.variables.size())};
  for (const std::size_t variable : task.variables) found.extents.push_back(box[variable].size());
  return found;
}

std::size_t index_in(const plan::Task& task, std::size_t variable) {
  return static_cast<std::size_t>(std::ranges::find(task.variables, variable) -
                                  task.variables.begin());
}

}  // namespace

Box whole_box(const plan::Ranges& ranges) {
  Box box;
  box.reserve(ranges.variables.size());
  for (const plan::Range& range : ranges.variables) box.push_back(range.positions);
  return box;
}

Footprint locate(const Job& job, const plan::Task& task, const plan::Access& access,
                 const Box& box) {
  const Footprint& array = job.array_of(access.source);
  const std::vector<plan::Dimension>& dimensions = job.ranges.buffers[access.source.buffer];
  Footprint found = at_rest(array, task, box);
  Address address{reinterpret_cast<std::uintptr_t>(array.first)};
  for (std::size_t d = 0; d < dimensions.size(); ++d) {
    address.add(
        access.broadcasts ? dimensions[d].defined.begin : job.ranges.quantities[access.offsets[d]],
        array.strides[d]);
    address.add(-dimensions[d].held.begin, array.strides[d]);
  }
  for (const plan::Access::Move& move : access.moves) {
    if (access.broadcasts && dimensions[move.dimension].defined.size() == 1) continue;
    Address product{0};
    product.add(job.ranges.quantities[move.factor], array.strides[move.dimension]);
    const auto stride = static_cast<std::int64_t>(product.value);
    const std::int64_t origin = access.broadcasts ? job.ranges.variables[move.variable].origin : 0;
    address.add(box[move.variable].begin + move.unrolled.value_or(0) - origin, stride);
    if (!move.unrolled && job.ranges.variables[move.variable].positions.size() > 1)
      found.strides[index_in(task, move.variable)] += stride;
  }
  found.first = reinterpret_cast<const std::byte*>(address.value);
  return found;
}

Footprint locate_target(const Job& job, const plan::Pass& pass, const Box& box) {
  const ir::Assignment& assignment = job.program.assignments[pass.first];
  const std::size_t buffer = assignment.target.buffer;
  const bool is_grid = job.program.buffers[buffer].kind == ir::Buffer::Kind::Grid;
  const plan::Task& task = job.compiled.passes.tasks[pass.task];
  const Footprint& array = job.arrays[buffer];
  Footprint found = at_rest(array, task, box);
  Address address{reinterpret_cast<std::uintptr_t>(array.first)};
  for (std::size_t d = 0; d < assignment.left.size(); ++d) {
    const ir::Place& place = assignment.left[d];
    address.add(-job.ranges.buffers[buffer][d].held.begin, array.strides[d]);
    if (place.constant) address.add(job.ranges.quantities[*place.constant], array.strides[d]);
    if (!place.variable) continue;
    address.add(
        box[*place.variable].begin - (is_grid ? job.ranges.variables[*place.variable].origin : 0),
        array.strides[d]);
    found.strides[index_in(task, *place.variable)] += array.strides[d];
  }
  found.first = reinterpret_cast<const std::byte*>(address.value);
  return found;
}

std::int64_t component_stride(const Job& job, const plan::Pass& pass) {
  const ir::Assignment& assignment = job.program.assignments[pass.first];
  for (std::size_t d = 0; d < assignment.left.size(); ++d) {
    if (assignment.left[d].holds_components())
      return job.arrays[assignment.target.buffer].strides[d];
  }
  return 0;
}

}  // namespace gridjit::run
