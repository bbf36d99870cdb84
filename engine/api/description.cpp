#include "engine/api/description.hpp"

#include <set>

namespace gridjit::api {
namespace {

ResultInfo describe_result(const Call& call, const ir::Assignment& first) {
  const ir::Buffer& buffer = call.program().buffers[first.target.buffer];
  ResultInfo result{buffer.name, buffer.dtype, {}, buffer.is_whole};
  for (std::size_t d = 0; d < first.left.size(); ++d) {
    const ir::Target& place = first.left[d];
    const ranges::Window held = call.ranges().buffers[first.target.buffer][d].held;
    DimensionInfo& dimension = result.dimensions.emplace_back(
        DimensionInfo{{}, held.begin, held.size(), place.holds_components()});
    if (!place.variable) continue;
    dimension.name = call.program().variables[*place.variable].written_name();
    if (buffer.kind == ir::Buffer::Kind::Assigned)
      dimension.first -= call.ranges().variables[*place.variable].origin;
  }
  return result;
}

/// Bit a stands for axis a.
ir::IndexSet find_axes_read(const Call& call) {
  ir::IndexSet axes = 0;
  const auto add = [&](std::size_t variable) {
    if (const std::optional<std::size_t> axis = call.program().variables[variable].axis)
      axes |= ir::only(*axis);
  };
  for (const ir::Buffer& buffer : call.program().buffers) {
    if (buffer.is_of_axis()) axes |= ir::only(buffer.which);
  }
  for (const fuse::Task& task : call.plan().tasks) {
    for (const ir::NodeId id : task.step.graph.ids()) {
      const ir::Node& node = task.step.graph[id];
      if (node.op == ir::Op::Coordinate) add(task.variables[node.payload]);
      if (node.op == ir::Op::Parameter &&
          call.plan().parameters[node.payload].kind == ir::Parameter::Kind::Coordinate)
        add(call.plan().parameters[node.payload].which);
    }
  }
  for (const ir::Parameter& parameter : call.plan().parameters) {
    using enum ir::Parameter::Kind;
    // Bins have a direction, unless they are a range, whose cells are its positions.
    if (parameter.kind == Spacing || parameter.kind == Direction || parameter.kind == EndWeight)
      axes |= ir::only(parameter.which);
  }
  return axes;
}

std::vector<std::string> find_axes_unused(const ir::Program& program, const ir::Assignment& first) {
  std::vector<std::string> names;
  if (program.buffers[first.target.buffer].kind != ir::Buffer::Kind::Grid) return names;
  ir::IndexSet used = 0;
  for (const ir::NodeId value : first.stores) used |= program.graph[value].indices;
  for (const std::size_t v : program.scopes[first.scope].variables) {
    const ir::Variable& variable = program.variables[v];
    if (variable.axis && !ir::contains(used, variable.index)) names.push_back(variable.name);
  }
  return names;
}

std::optional<SubscriptInfo::Role> role_in(const ir::Use& use, ir::Buffer::Kind kind) {
  using Role = SubscriptInfo::Role;
  const bool is_bare = use.kind == ir::Subscript::Kind::Broadcast;
  if (kind == ir::Buffer::Kind::Input) return is_bare ? Role::BareInput : Role::Input;
  if (kind == ir::Buffer::Kind::Assigned) return use.is_written ? Role::Target : Role::Assigned;
  if (kind == ir::Buffer::Kind::Axis && !is_bare) return Role::Axis;
  return std::nullopt;
}

std::vector<SubscriptInfo> find_subscripts(const Call& call) {
  const ir::Program& program = call.program();
  std::vector<SubscriptInfo> found;
  for (const ir::Assignment& assignment : program.assignments) {
    for (const ir::Use& use : assignment.uses) {
      const ir::Buffer& buffer = program.buffers[use.source.buffer];
      const std::optional<SubscriptInfo::Role> role = role_in(use, buffer.kind);
      if (!role) continue;
      for (const ir::Term& term : use.affine.terms) {
        found.push_back({*role, buffer.name, use.dimension,
                         program.variables[term.index].written_name(), term.index,
                         call.ranges().quantities[term.factor], use.affine.terms.size() == 1});
      }
    }
  }
  return found;
}

}  // namespace

Description describe_call(const Call& call) {
  const ir::Program& program = call.program();
  Description description{std::vector<ResultInfo>(call.result_count()), {}};
  description.subscripts = find_subscripts(call);
  description.axes_unused.resize(call.result_count());
  for (const ir::Assignment& assignment : program.assignments) {
    const std::optional<std::size_t> result = program.buffers[assignment.target.buffer].result;
    if (!result || assignment.target.version != 1) continue;
    description.results[*result] = describe_result(call, assignment);
    description.axes_unused[*result] = find_axes_unused(program, assignment);
  }
  std::set<std::string_view> subscripted;
  for (const ir::Read& read : program.reads) {
    const ir::Buffer& buffer = program.buffers[read.source.buffer];
    if (buffer.kind != ir::Buffer::Kind::Input || read.subscripts.empty() ||
        read.subscripts[0].kind == ir::Subscript::Kind::Broadcast ||
        !subscripted.insert(buffer.name).second)
      continue;
    description.subscripted.push_back(buffer.name);
  }
  const ir::IndexSet read = find_axes_read(call);
  ir::IndexSet repeated = 0;
  for (const ir::Scope& scope : program.scopes)
    repeated |= scope.parent ? program.reductions[scope.reduction].repeated : 0;
  const Axes& axes = call.axes();
  for (std::size_t a = 0; a < axes.size(); ++a) {
    if (ir::contains(read, a)) description.axes_read.push_back(axes[a].name);
    if (ir::contains(repeated, axes.size() - 1 - a))
      description.axes_repeated.push_back(axes[a].name);
  }
  return description;
}

}  // namespace gridjit::api
