#include "engine/fuse/array_loops.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "engine/fuse/step_builder.hpp"

namespace gridjit::fuse {
namespace {

std::set<ir::Source> sources_of_nest(const Plan& plan, const LoopNest& nest) {
  std::set<ir::Source> sources = sources_read(plan, nest.task);
  for (const auto& [assignment, check] : nest.checks) sources.merge(sources_read(plan, check));
  return sources;
}

class BodyFuser {
 public:
  BodyFuser(const ir::Program& program, const Structure& structure, Plan& plan)
      : program_(program), structure_(structure), plan_(plan) {}

  void run() {
    for (std::size_t p = plan_.nests.size(); p-- > 0;) {
      LoopNest& nest = plan_.nests[p];
      const ir::Source target = target_of(p);
      const auto is_read = [&](const auto& entry) { return entry.first.buffer == target.buffer; };
      const ir::Buffer& buffer = program_.buffers[target.buffer];
      // An outer loop's next iteration reads what it has copied in.
      nest.is_dead = program_.assignments[nest.first].copies_out && !buffer.result &&
                     !program_.is_copied_in(target.buffer) &&
                     std::ranges::none_of(last_readers_, is_read);
      if (nest.is_dead) continue;
      for (const ir::Source source : sources_of_nest(plan_, nest))
        last_readers_.try_emplace(source, p);
    }
    for (std::size_t first = 0; first < plan_.nests.size();) {
      std::size_t end = first + 1;
      while (end < plan_.nests.size() && is_plain(first) && can_join(first, end)) ++end;
      if (end > first + 1) join(first, end);
      first = end;
    }
  }

 private:
  [[nodiscard]] const ir::Assignment& assignment_of(std::size_t p) const {
    return program_.assignments[plan_.nests[p].last];
  }
  [[nodiscard]] ir::Source target_of(std::size_t p) const { return assignment_of(p).target; }
  [[nodiscard]] const Task& task_of(std::size_t p, bool in_interior = false) const {
    const Task& task = plan_.tasks[plan_.nests[p].task];
    return in_interior && task.interior ? plan_.tasks[*task.interior] : task;
  }

  /// Whether it is in a body, and its task may be part of another.
  [[nodiscard]] bool is_plain(std::size_t p) const {
    const LoopNest& nest = plan_.nests[p];
    const Task& task = task_of(p);
    const ir::Graph& graph = task.step.graph;
    const std::vector<ir::Target>& left = assignment_of(p).left;
    // A loop at each point has been rewritten to suit its graph, which can be done only once.
    const auto is_loop = [&](ir::NodeId id) { return graph[id].op == ir::Op::Repeat; };
    const auto is_one_value = [&](std::size_t need) { return plan_.tasks[need].is_scalar(); };
    const auto is_variable = [](const ir::Target& place) { return place.variable.has_value(); };
    return program_.buffers[target_of(p).buffer].loop && !program_.enters_loop(nest.first) &&
           !program_.assignments[nest.first].copies_out && !task.variables.empty() &&
           std::ranges::count_if(left, is_variable) == std::ssize(task.variables) &&
           !structure_.statements[nest.first].is_empty && !task.calls_natives &&
           std::ranges::none_of(graph.ids(), is_loop) &&
           std::ranges::all_of(task.needs, is_one_value);
  }

  /// The component of nest `writer` that `access` of `reader` takes, if that is at the same point.
  [[nodiscard]] std::optional<std::size_t> own_component(std::size_t writer, const Task& reader,
                                                         const Access& access) const {
    const ir::Assignment& stored = program_.assignments[plan_.nests[writer].first];
    if (access.broadcasts || access.moves.size() != reader.variables.size()) return std::nullopt;
    for (const Access::Move& move : access.moves) {
      const std::optional<std::size_t> variable = stored.left[move.dimension].variable;
      if (!variable || move.unrolled || program_.constant(move.factor) != 1 ||
          task_of(writer).index_of(*variable) != reader.index_of(move.variable))
        return std::nullopt;
    }
    std::size_t component = 0;
    for (std::size_t d = 0; d < stored.left.size(); ++d) {
      const ir::Target& place = stored.left[d];
      const std::optional<std::int64_t> offset = program_.constant(access.offsets[d]);
      if (place.constant ? *place.constant != access.offsets[d]
                         : !offset || (place.variable && offset != 0))
        return std::nullopt;
      if (place.holds_components()) component = static_cast<std::size_t>(offset.value_or(0));
    }
    return component < stored.components ? std::optional(component) : std::nullopt;
  }

  [[nodiscard]] bool can_join(std::size_t first, std::size_t p) const {
    constexpr std::size_t kMostOutputs = 32;
    constexpr std::size_t kMostNodes = 2000;
    const auto twin = [&](std::size_t v) { return structure_.twins[v]; };
    const ir::Buffer& lead = program_.buffers[target_of(first).buffer];
    const ir::Buffer& own = program_.buffers[target_of(p).buffer];
    if (!is_plain(p) || own.loop != lead.loop || own.dtype != lead.dtype ||
        !std::ranges::equal(task_of(first).variables, task_of(p).variables, {}, twin, twin))
      return false;
    std::set<ir::Source> read_apart(task_of(p).gathered.begin(), task_of(p).gathered.end());
    for (const std::size_t need : task_of(p).needs) read_apart.merge(sources_read(plan_, need));
    for (const auto& [assignment, check] : plan_.nests[p].checks)
      read_apart.merge(sources_read(plan_, check));
    std::size_t outputs = task_of(p).step.outputs.size();
    std::size_t nodes = task_of(p).step.graph.size();
    for (std::size_t writer = first; writer < p; ++writer) {
      const auto is_elsewhere = [&](const Access& access) {
        return !access.task && access.source == target_of(writer) &&
               !own_component(writer, task_of(p), access);
      };
      if (target_of(writer).buffer == target_of(p).buffer ||
          read_apart.contains(target_of(writer)) ||
          std::ranges::any_of(task_of(p).accesses, is_elsewhere))
        return false;
      outputs += task_of(writer).step.outputs.size();
      nodes += task_of(writer).step.graph.size();
    }
    return outputs <= kMostOutputs && nodes <= kMostNodes;
  }

  void join(std::size_t first, std::size_t end) {
    LoopNest::Joint joint{end - first, 0, {}};
    bool has_interior = false;
    for (std::size_t p = first; p < end; ++p) {
      const std::size_t buffer = target_of(p).buffer;
      const auto is_read_outside = [&](const auto& entry) {
        return entry.first.buffer == buffer && entry.second >= end;
      };
      if (program_.is_copied_in(buffer) || std::ranges::any_of(last_readers_, is_read_outside))
        joint.stored.push_back(p);
      has_interior = has_interior || task_of(p).interior;
    }
    if (joint.stored.empty()) return;
    Task task = merge(first, joint, false);
    if (has_interior) task.interior = plan_.add(merge(first, joint, true));
    joint.task = plan_.add(std::move(task));
    plan_.nests[first].joint = std::move(joint);
  }

  Task merge(std::size_t first, const LoopNest::Joint& joint, bool in_interior) {
    const std::vector<std::size_t> variables = task_of(first).variables;
    const DType dtype = program_.buffers[target_of(first).buffer].dtype;
    StepBuilder builder(variables, plan_.parameters, false);
    std::vector<std::vector<ir::NodeId>> values;
    for (std::size_t p = first; p < first + joint.nests; ++p) {
      const Task own = task_of(p, in_interior).over(variables);
      std::map<ir::NodeId, ir::NodeId> forwarded;
      for (const Access& access : own.accesses) {
        for (std::size_t writer = first; writer < p; ++writer) {
          if (access.task || access.source != target_of(writer)) continue;
          const std::size_t at =
              own_component(writer, own, access).value_or(0) * ir::parts_of(dtype);
          for (std::size_t part = 0; part < ir::parts_of(dtype); ++part)
            forwarded[builder.load(access, dtype, part, variables)] =
                values[writer - first][at + part];
        }
      }
      values.push_back(builder.take_in(own, structure_.twins));
      ir::rewrite(builder.graph, values.back(), [&](ir::NodeId id, const ir::Node& node) {
        return forwarded.contains(id) ? forwarded.at(id) : builder.graph.add(node);
      });
    }
    std::vector<ir::NodeId> outputs;
    for (const std::size_t p : joint.stored)
      std::ranges::copy(values[p - first], std::back_inserter(outputs));
    Task merged = builder.store(outputs, dtype);
    merged.step.allows_fma = program_.is_fast;
    merged.step.stores_apart = joint.stored.size() > 1;
    return merged;
  }

  const ir::Program& program_;
  const Structure& structure_;
  Plan& plan_;
  std::map<ir::Source, std::size_t> last_readers_;
};

Task copier_of(const ir::Buffer& buffer) {
  Task task;
  step::Step& step = task.step;
  step.rank = buffer.rank;
  step.loads = {{buffer.dtype, 0}};
  step.stride_sets = 1;
  step.is_low_work = true;
  for (std::size_t part = 0; part < ir::parts_of(buffer.dtype); ++part) {
    step.outputs.push_back(
        step.graph.add(ir::Op::Load, ir::type_of(buffer.dtype), {}, part, step.all_indices()));
  }
  step.store_as(buffer.dtype);
  return task;
}

}  // namespace

void plan_array_loops(const ir::Program& program, const Structure& structure, Plan& plan) {
  BodyFuser(program, structure, plan).run();
  for (std::size_t b = 0; b < program.buffers.size(); ++b) {
    if (program.buffers[b].loop && program.buffers[b].rank > 0)
      plan.copiers[b] = plan.add(copier_of(program.buffers[b]));
  }
}

}  // namespace gridjit::fuse
