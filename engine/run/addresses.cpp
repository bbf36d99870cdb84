#include "engine/run/addresses.hpp"

namespace gridjit::run {
namespace {

Footprint at_rest(const Footprint& array, const fuse::Task& task, const Box& box) {
  Footprint found{array.first, array.element, {}, Strides(task.variables.size())};
  found.extents.reserve(task.variables.size());
  for (const std::size_t variable : task.variables) found.extents.push_back(box[variable].size());
  return found;
}

}  // namespace

Box whole_box(const ranges::Ranges& ranges) {
  Box box;
  box.reserve(ranges.variables.size());
  for (const ranges::Range& range : ranges.variables) box.push_back(range.positions);
  return box;
}

Footprint locate(const Job& job, const fuse::Task& task, const fuse::Access& access,
                 const Box& box) {
  const Footprint& array = job.array_of(access.source);
  const std::vector<ranges::Dimension>& dimensions = job.ranges.buffers[access.source.buffer];
  Footprint found = at_rest(array, task, box);
  for (std::size_t d = 0; d < dimensions.size(); ++d) {
    const std::int64_t offset =
        access.broadcasts ? dimensions[d].defined.begin : job.ranges.quantities[access.offsets[d]];
    found.move(offset, array.strides[d]);
    found.move(-dimensions[d].held.begin, array.strides[d]);
  }
  for (const fuse::Access::Move& move : access.moves) {
    if (access.broadcasts && dimensions[move.dimension].defined.size() == 1) continue;
    const std::int64_t stride =
        wrapping_product(job.ranges.quantities[move.factor], array.strides[move.dimension]);
    const std::int64_t origin = access.broadcasts ? job.ranges.variables[move.variable].origin : 0;
    found.move(box[move.variable].begin + move.unrolled.value_or(0) - origin, stride);
    if (!move.unrolled && job.ranges.variables[move.variable].positions.size() > 1)
      found.strides[task.index_of(move.variable)] += stride;
  }
  return found;
}

Footprint locate_target(const Job& job, const fuse::Pass& pass, const Box& box) {
  const ir::Assignment& assignment = job.program.assignments[pass.first];
  const std::size_t buffer = assignment.target.buffer;
  const bool is_grid = job.program.buffers[buffer].kind == ir::Buffer::Kind::Grid;
  const fuse::Task& task = job.compiled.passes.tasks[pass.task];
  const Footprint& array = job.arrays[buffer];
  Footprint found = at_rest(array, task, box);
  for (std::size_t d = 0; d < assignment.left.size(); ++d) {
    const ir::Target& place = assignment.left[d];
    found.move(-job.ranges.buffers[buffer][d].held.begin, array.strides[d]);
    if (place.constant) found.move(job.ranges.quantities[*place.constant], array.strides[d]);
    if (!place.variable) continue;
    found.move(
        box[*place.variable].begin - (is_grid ? job.ranges.variables[*place.variable].origin : 0),
        array.strides[d]);
    found.strides[task.index_of(*place.variable)] += array.strides[d];
  }
  return found;
}

std::int64_t component_stride(const Job& job, const fuse::Pass& pass) {
  const ir::Assignment& assignment = job.program.assignments[pass.first];
  for (std::size_t d = 0; d < assignment.left.size(); ++d) {
    if (assignment.left[d].holds_components())
      return job.arrays[assignment.target.buffer].strides[d];
  }
  return 0;
}

}  // namespace gridjit::run
