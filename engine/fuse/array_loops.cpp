#include "engine/fuse/array_loops.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "engine/fuse/step_builder.hpp"

namespace gridjit::fuse {
namespace {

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
      std::vector members{first};
      const bool leads = !try_renaming({}, first) && is_plain(first);
      for (std::size_t p = first + 1; leads && p < plan_.nests.size(); ++p) {
        if (try_renaming(members, p)) continue;
        if (!can_join(members, p)) break;
        members.push_back(p);
      }
      if (members.size() > 1) join(members);
      first = members.back() + 1;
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
           nest.places.empty() && std::ranges::none_of(graph.ids(), is_loop) &&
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

  /// A joint renames before it computes, so none of its `members` so far may write either array.
  bool try_renaming(std::span<const std::size_t> members, std::size_t p) {
    const Task& task = task_of(p);
    if (!is_plain(p) || task.accesses.size() != 1 || task.accesses[0].task ||
        !plan_.nests[p].checks.empty())
      return false;
    const ir::Source source = task.accesses[0].source;
    const std::size_t target = target_of(p).buffer;
    const ir::Buffer& from = program_.buffers[source.buffer];
    const ir::Buffer& to = program_.buffers[target];
    if (source.buffer == target || from.loop != to.loop || from.dtype != to.dtype ||
        from.rank != to.rank || task.step.outputs.size() != ir::parts_of(to.dtype) ||
        !own_component(p, task, task.accesses[0]) || !covers(p, source.buffer) ||
        !covers(p, target) ||
        (!members.empty() && to.loop != program_.buffers[target_of(members[0]).buffer].loop))
      return false;
    for (std::size_t part = 0; part < task.step.outputs.size(); ++part) {
      const ir::Node& stored = task.step.graph[task.step.outputs[part]];
      if (stored.op != ir::Op::Load || stored.payload != part) return false;
    }
    for (const std::size_t member : members) {
      if (target_of(member).buffer == source.buffer || target_of(member).buffer == target)
        return false;
    }
    plan_.nests[p].renames = source;
    const auto [first, second] = std::minmax(plan_.families[source.buffer], plan_.families[target]);
    std::ranges::replace(plan_.families | std::views::values, std::size_t{second},
                         std::size_t{first});
    return true;
  }

  /// Whether the nest has the range of the statement that gives the buffer its shape.
  [[nodiscard]] bool covers(std::size_t p, std::size_t buffer) const {
    const auto first =
        std::ranges::find(program_.assignments, ir::Source{buffer, 1}, &ir::Assignment::target);
    return std::ranges::equal(
        assignment_of(p).left, first->left, [&](const ir::Target& a, const ir::Target& b) {
          return a.variable && b.variable &&
                 structure_.twins[*a.variable] == structure_.twins[*b.variable];
        });
  }

  [[nodiscard]] bool can_join(std::span<const std::size_t> members, std::size_t p) const {
    const std::size_t first = members[0];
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
    for (const std::size_t writer : members) {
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

  void join(std::span<const std::size_t> members) {
    const std::size_t first = members.front();
    const std::size_t end = members.back() + 1;
    LoopNest::Joint joint{end - first, 0, {}};
    bool has_interior = false;
    for (const std::size_t p : members) {
      const std::size_t buffer = target_of(p).buffer;
      const auto is_read_outside = [&](const auto& entry) {
        return entry.first.buffer == buffer && entry.second >= end;
      };
      if (program_.is_copied_in(buffer) || std::ranges::any_of(last_readers_, is_read_outside))
        joint.stored.push_back(p);
      has_interior = has_interior || task_of(p).interior;
    }
    if (joint.stored.empty()) return;
    Task task = merge(members, joint, false);
    for (const std::size_t p : joint.stored)
      plan_.nests[p].may_replace = replaceable_by(p, task, end);
    if (has_interior) task.interior = plan_.add(merge(members, joint, true));
    joint.task = plan_.add(std::move(task));
    plan_.nests[first].joint = std::move(joint);
  }

  /// `task` stores nest `writer`, among those before `end`.
  [[nodiscard]] std::set<ir::Source> replaceable_by(std::size_t writer, const Task& task,
                                                    std::size_t end) const {
    std::set<ir::Source> found;
    std::set<ir::Source> needed(task.gathered.begin(), task.gathered.end());
    for (const Access& access : task.accesses) {
      if (access.task) continue;
      const bool is_alike =
          program_.buffers[access.source.buffer].rank == assignment_of(writer).left.size();
      const bool ends_here =
          is_alike && last_readers_.at(access.source) < end && own_component(writer, task, access);
      (ends_here ? found : needed).insert(access.source);
    }
    std::erase_if(found, [&](ir::Source source) { return needed.contains(source); });
    return found;
  }

  Task merge(std::span<const std::size_t> members, const LoopNest::Joint& joint, bool in_interior) {
    const std::size_t first = members[0];
    const std::vector<std::size_t> variables = task_of(first).variables;
    const DType dtype = program_.buffers[target_of(first).buffer].dtype;
    StepBuilder builder(variables, plan_.parameters, false);
    std::map<std::size_t, std::vector<ir::NodeId>> values;  // By member.
    for (const std::size_t p : members) {
      const Task own = task_of(p, in_interior).over(variables);
      std::map<ir::NodeId, ir::NodeId> forwarded;
      for (const Access& access : own.accesses) {
        for (const auto& [writer, stored] : values) {
          if (access.task || access.source != target_of(writer)) continue;
          const std::size_t at =
              own_component(writer, own, access).value_or(0) * ir::parts_of(dtype);
          for (std::size_t part = 0; part < ir::parts_of(dtype); ++part)
            forwarded[builder.load(access, dtype, part, variables)] = stored[at + part];
        }
      }
      values[p] = builder.take_in(own, structure_.twins);
      ir::rewrite(builder.graph, values[p], [&](ir::NodeId id, const ir::Node& node) {
        return forwarded.contains(id) ? forwarded.at(id) : builder.graph.add(node);
      });
    }
    std::vector<ir::NodeId> outputs;
    for (const std::size_t p : joint.stored)
      std::ranges::copy(values[p], std::back_inserter(outputs));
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
  for (std::size_t b = 0; b < program.buffers.size(); ++b) {
    if (!program.buffers[b].loop) continue;
    plan.families[b] = b;
    if (program.buffers[b].rank > 0) plan.copiers[b] = plan.add(copier_of(program.buffers[b]));
  }
  BodyFuser(program, structure, plan).run();
}

}  // namespace gridjit::fuse
