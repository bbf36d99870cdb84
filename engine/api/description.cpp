#include "engine/api/description.hpp"

#include <algorithm>

namespace gridjit::api {
namespace {

ResultInfo describe_result(const Call& call, const ir::Assignment& first) {
  const ir::Buffer& buffer = call.program().buffers[first.target.buffer];
  ResultInfo result{buffer.name, buffer.dtype};
  for (std::size_t d = 0; d < first.left.size(); ++d) {
    const ir::Place& place = first.left[d];
    const plan::Window held = call.ranges().buffers[first.target.buffer][d].held;
    DimensionInfo& dimension = result.dimensions.emplace_back(
        DimensionInfo{{}, held.begin, held.size(), place.holds_components()});
    if (!place.variable) continue;
    dimension.name = call.program().variables[*place.variable].written_name();
    if (buffer.kind == ir::Buffer::Kind::Assigned)
      dimension.first -= call.ranges().variables[*place.variable].origin;
  }
  return result;
}

}  // namespace

Description describe_call(const Call& call) {
  const ir::Program& program = call.program();
  Description description{std::vector<ResultInfo>(call.result_count()), {}};
  for (const ir::Assignment& assignment : program.assignments) {
    const std::optional<std::size_t> result = program.buffers[assignment.target.buffer].result;
    if (result && assignment.target.version == 1)
      description.results[*result] = describe_result(call, assignment);
  }
  for (const ir::Read& read : program.reads) {
    const ir::Buffer& buffer = program.buffers[read.source.buffer];
    if (buffer.kind != ir::Buffer::Kind::Input || read.subscripts.empty() ||
        read.subscripts[0].kind == ir::Subscript::Kind::Broadcast ||
        std::ranges::count(description.subscripted, buffer.name) > 0)
      continue;
    description.subscripted.push_back(buffer.name);
  }
  return description;
}

}  // namespace gridjit::api
