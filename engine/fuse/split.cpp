#include "engine/fuse/split.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

namespace gridjit::fuse {
namespace {

using Dimensions = std::vector<SplitStage::Dimension>;

class Splitter {
 public:
  Splitter(const ir::Program& program, const Plan& plan, const ranges::Ranges& ranges,
           std::span<const ir::Bits> parameters, const std::vector<SplitCut>& cuts,
           const frontend::Source& text)
      : program_(program),
        plan_(plan),
        ranges_(ranges),
        parameters_(parameters),
        cuts_(cuts),
        text_(text) {
    for (const Task& task : plan.tasks) {
      if (task.loop) iterated_.insert(task.loop->body.begin(), task.loop->body.end());
    }
    for (const ir::Scope& scope : program.scopes) {
      if (scope.parent && !program.reductions[scope.reduction].binned.empty())
        into_bins_.insert(scope.variables.begin(), scope.variables.end());
    }
  }

  SplitPlan run() && {
    for (std::size_t p = 0; p < plan_.nests.size(); ++p) {
      const ir::Assignment& assignment = program_.assignments[plan_.nests[p].first];
      const ir::Buffer& target = program_.buffers[assignment.target.buffer];
      span_ = assignment.span;
      if (!target.result) continue;
      if (assignment.target.version > 1)
        refuse(fmt::format("{} is assigned again, at other elements or from them", target.name));
      add_result(p, assignment);
    }
    for (const SplitPlan::Part& part : split_.parts) {
      for (const auto& [along, halo] : part.halos) {
        if (halo.is_whole() && is_cut(along)) split_.joined.insert(along.buffer);
      }
    }
    return std::move(split_);
  }

 private:
  struct OpenStage {
    const Task& task;
    SplitStage stage{};
    SplitPlan::Part part{};
    std::set<std::size_t> seen{};  ///< The tasks that it computes.
  };

  [[noreturn]] void refuse(const std::string& reason) const {
    text_.fail(ErrorKind::Unsupported, span_,
               fmt::format("this cannot be split into blocks, since {}; make each statement a "
                           "call of its own",
                           reason));
  }

  [[nodiscard]] std::int64_t extent_of(std::size_t variable) const {
    return ranges_.variables[variable].positions.size();
  }

  static std::span<const std::size_t> loops_of(const Task& task) {
    return task.step.scans() ? task.kept() : std::span(task.variables);
  }

  [[nodiscard]] OpenStage begin(std::size_t id) const {
    OpenStage open{plan_.tasks[id], {}, {id}};
    for (const std::size_t variable : loops_of(open.task)) {
      open.stage.loops.push_back({program_.variables[variable].written_name(), extent_of(variable),
                                  open.stage.loops.size() >= open.task.kept().size()});
    }
    return open;
  }

  std::size_t finish(OpenStage open) {
    split_.stages.push_back(std::move(open.stage));
    split_.parts.push_back(std::move(open.part));
    return split_.stages.size() - 1;
  }

  void add_result(std::size_t p, const ir::Assignment& assignment) {
    const LoopNest& nest = plan_.nests[p];
    OpenStage open = begin(nest.task);
    open.part.nest = p;
    open.stage.result = program_.buffers[assignment.target.buffer].result;
    const Shape shape = ranges_.held_shape(assignment.target.buffer);
    for (std::size_t d = 0; d < shape.size(); ++d) {
      const std::optional<std::size_t> variable = assignment.left[d].variable;
      open.stage.output.push_back(
          {variable ? loop_of(open, *variable) : std::nullopt, 0, shape[d]});
    }
    if (!ranges_.statements[nest.first].is_empty) {
      add_reads(open, nest.task);
      for (const auto& [checked, check] : nest.checks) add_reads(open, check);
    }
    finish(std::move(open));
  }

  std::size_t stage_of(std::size_t reduction) {
    if (const auto found = stages_.find(reduction); found != stages_.end()) return found->second;
    OpenStage open = begin(reduction);
    open.stage.output = totals_of(open, reduction);
    add_reads(open, reduction);
    return stages_[reduction] = finish(std::move(open));
  }

  static std::optional<std::size_t> loop_of(const OpenStage& open, std::size_t variable) {
    const std::size_t index = open.task.index_of(variable);
    return index < open.stage.loops.size() ? std::optional(index) : std::nullopt;
  }

  [[nodiscard]] Dimensions totals_of(const OpenStage& open, std::size_t reduction) const {
    const Task& task = plan_.tasks[reduction];
    Dimensions dimensions{{.extent = static_cast<std::int64_t>(task.step.planes())}};
    for (const std::size_t variable : task.kept())
      dimensions.push_back({loop_of(open, variable), 0, extent_of(variable)});
    for (const Task::Span& span : task.spans)
      dimensions.push_back({.extent = extent_of(span.variable)});
    return dimensions;
  }

  [[nodiscard]] bool reduces_grid(const Task& task) const {
    return std::ranges::any_of(std::span(task.variables).subspan(task.kept().size()), [&](auto v) {
      return program_.variables[v].kind == ir::Variable::Kind::Dimension;
    });
  }

  const std::vector<TaskSubscript>& subscripts_in(std::size_t id) {
    const auto [entry, is_new] = subscripts_.try_emplace(id);
    if (is_new) entry->second = subscripts_of(plan_, plan_.tasks[id], ranges_, parameters_);
    return entry->second;
  }

  [[nodiscard]] bool is_cut(ArrayDimension along) const {
    const ir::Buffer& buffer = program_.buffers[along.buffer];
    return buffer.kind == ir::Buffer::Kind::Input &&
           std::ranges::any_of(cuts_, [&](const SplitCut& cut) {
             return cut.input == buffer.name && cut.dimension == along.dimension;
           });
  }

  /// As j does in m[i,j]. The k of u[i+k] does not: it only widens the halo of a block of i.
  bool runs_along_cut(std::size_t reduction) {
    const Task& task = plan_.tasks[reduction];
    // One that calls the host follows a mask, which holds for the points of one block only.
    if (cuts_.empty() || task.calls_natives) return false;
    const auto crosses = [&](const TaskSubscript& subscript) {
      const auto moves = [&](std::size_t v) { return subscript.form->factors.contains(v); };
      return subscript.form && is_cut(subscript.along) &&
             std::ranges::none_of(task.kept(), moves) && std::ranges::any_of(task.variables, moves);
    };
    return std::ranges::any_of(tasks_under(plan_, reduction), [&](std::size_t id) {
      return std::ranges::any_of(subscripts_in(id), crosses);
    });
  }

  /// A stage runs once, so it cannot be one that the host repeats for each iteration of a loop.
  bool is_stage(std::size_t reduction) {
    if (iterated_.contains(reduction)) return false;
    const Task& task = plan_.tasks[reduction];
    if (!task.spans.empty() && task.follows_mask)
      refuse("a choice guards bins or a running reduction that call a function of the host");
    // Each block of the cells would otherwise go through all the terms, if only to check them.
    const bool has_bins = !task.calls_natives && !task.variables.empty() &&
                          into_bins_.contains(task.variables.back());
    return !task.spans.empty() || has_bins || reduces_grid(task) || runs_along_cut(reduction);
  }

  void add_reads(OpenStage& open, std::size_t id) {
    if (!open.seen.insert(id).second) return;
    const Task& task = plan_.tasks[id];
    for (const std::size_t need : task.needs) {
      if (is_stage(need)) {
        add_operand(open, need, {.stage = stage_of(need), .dimensions = totals_of(open, need)});
      } else {
        add_reads(open, need);
      }
    }
    for (const ir::Source source : task.gathered) {
      add_array(open, source.buffer, nullptr);
      open.part.gathered.insert(source.buffer);
    }
    for (const Access& access : task.accesses) {
      if (!access.task) add_array(open, access.source.buffer, &access);
    }
    add_halos(open, id);
    if (!task.interior) return;
    // It loads what the task gathers, perhaps from an alias. That follows no loop, since the loop
    // may run past the array's edge.
    for (const Access& access : plan_.tasks[*task.interior].accesses) {
      if (!access.task && std::ranges::count(task.accesses, access) == 0)
        add_array(open, access.source.buffer, nullptr);
    }
    add_halos(open, *task.interior);
  }

  void add_halos(OpenStage& open, std::size_t id) {
    for (const TaskSubscript& subscript : subscripts_in(id)) {
      const auto [buffer, d] = subscript.along;
      open.part.halos.try_emplace(subscript.along, ranges_.buffers[buffer][d].length)
          .first->second.add(subscript, loops_of(open.task), ranges_);
    }
  }

  /// Without an `access`, it may be read anywhere.
  void add_array(OpenStage& open, std::size_t id, const Access* access) {
    const ir::Buffer& buffer = program_.buffers[id];
    if (buffer.kind == ir::Buffer::Kind::Assigned)
      refuse(fmt::format("it reads {}, which another statement assigns", buffer.name));
    if (buffer.kind != ir::Buffer::Kind::Input) return;
    Dimensions dimensions;
    for (const ranges::Dimension& dimension : ranges_.buffers[id])
      dimensions.push_back({.extent = dimension.length});
    for (const Access::Move& move :
         access != nullptr ? std::span(access->moves) : std::span<const Access::Move>()) {
      const auto shares = [&](const Access::Move& other) {
        return other.dimension == move.dimension || other.variable == move.variable;
      };
      SplitStage::Dimension& dimension = dimensions[move.dimension];
      if (move.unrolled || ranges_.quantities[move.factor] != 1 || dimension.extent == 1 ||
          std::ranges::count_if(access->moves, shares) > 1)
        continue;
      const ranges::Range& range = ranges_.variables[move.variable];
      dimension.loop = loop_of(open, move.variable);
      if (!dimension.loop) continue;
      dimension.first = range.positions.begin +
                        (access->broadcasts ? -range.origin
                                            : ranges_.quantities[access->offsets[move.dimension]]);
    }
    add_operand(open, id, {.input = buffer.name, .dimensions = std::move(dimensions)});
  }

  /// A dimension that is read in two ways has no loop.
  static void add_operand(OpenStage& open, std::size_t source, SplitStage::Operand operand) {
    for (std::size_t i = 0; i < open.stage.operands.size(); ++i) {
      SplitStage::Operand& known = open.stage.operands[i];
      if (open.part.sources[i] != source || known.stage != operand.stage) continue;
      for (std::size_t d = 0; d < known.dimensions.size(); ++d) {
        SplitStage::Dimension& dimension = known.dimensions[d];
        if (dimension.loop != operand.dimensions[d].loop ||
            dimension.first != operand.dimensions[d].first)
          dimension = {.extent = dimension.extent};
      }
      return;
    }
    open.stage.operands.push_back(std::move(operand));
    open.part.sources.push_back(source);
  }

  const ir::Program& program_;
  const Plan& plan_;
  const ranges::Ranges& ranges_;
  std::span<const ir::Bits> parameters_;
  const std::vector<SplitCut>& cuts_;
  const frontend::Source& text_;
  std::set<std::size_t> iterated_;   ///< The reductions in the bodies of loops that the host runs.
  std::set<std::size_t> into_bins_;  ///< The variables of the reductions that have bins.
  std::map<std::size_t, std::vector<TaskSubscript>> subscripts_;  ///< By task.
  frontend::Span span_;
  std::map<std::size_t, std::size_t> stages_;  ///< By the task of a reduction.
  SplitPlan split_;
};

}  // namespace

void refuse_array_loops(const ir::Program& program, const frontend::Source& text) {
  if (program.array_loops.empty()) return;
  text.fail(ErrorKind::Unsupported, program.array_loops[0].span,
            "a loop over arrays cannot be split into blocks; run it on whole arrays, or make each "
            "iteration a call of its own");
}

SplitPlan plan_split(const ir::Program& program, const Plan& plan, const ranges::Ranges& ranges,
                     std::span<const ir::Bits> parameters, const std::vector<SplitCut>& cuts,
                     const frontend::Source& text) {
  return Splitter(program, plan, ranges, parameters, cuts, text).run();
}

}  // namespace gridjit::fuse
