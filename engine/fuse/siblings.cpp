#include "engine/fuse/siblings.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "engine/fuse/step_builder.hpp"
#include "runtime/monitor.hpp"

namespace gridjit::fuse {
namespace {

class SiblingFuser {
 public:
  SiblingFuser(const ir::Program& program, const Structure& structure, Plan& plan)
      : program_(program), structure_(structure), plan_(plan) {}

  void run() {
    constexpr std::size_t kMostResults = 8;
    std::vector<LoopNest>& nests = plan_.nests;
    for (std::size_t p = 0; p < nests.size();) {
      const std::size_t first = p;
      Group group = group_of(nests[p].task);
      std::set<std::size_t> written{target_of(nests[p])};
      for (++p; p < nests.size() && can_store_together(nests[first], nests[p]); ++p) {
        const bool is_another_array = written.insert(target_of(nests[p])).second;
        const auto reads_written = [&](std::size_t id) { return reads_any(id, written); };
        if (!is_another_array || std::ranges::any_of(group.tasks, reads_written) ||
            reads_written(nests[p].task) || !try_adding(group, nests[p].task, kMostResults))
          break;
      }
      if (group.tasks.size() < 2) continue;
      std::vector<std::size_t> stored(group.tasks.size());
      std::iota(stored.begin(), stored.end(), first);
      nests[first].joint = {stored.size(), merge(group.tasks), stored};
    }
    // A call runs either a joint or its nests, so each way is a program of its own.
    std::vector<std::size_t> apart;
    std::vector<std::size_t> joined;
    for (std::size_t p = 0, end = 0; p < nests.size(); ++p) {
      const std::optional<LoopNest::Joint>& joint = nests[p].joint;
      apart.push_back(nests[p].task);
      if (p >= end) joined.push_back(joint ? joint->task : nests[p].task);
      if (joint) end = p + joint->nests;
    }
    for (const std::size_t root : apart) fuse_reductions(root, apart);
    for (const LoopNest& nest : nests) {
      if (nest.joint) fuse_reductions(nest.joint->task, joined);
      // Only errors are found there, and no order changes their maximum.
      for (const auto& [assignment, check] : nest.checks) {
        const auto is_leaf = [&](std::size_t id) {
          return task(id).needs.empty() && task(id).step.folds() &&
                 task(id).step.sinks[0].fold().type == ir::Type::Int;
        };
        if (nest.first != nest.last && std::ranges::all_of(task(check).needs, is_leaf))
          fuse_reductions(check, {});
      }
    }
  }

 private:
  using Renaming = std::map<std::size_t, std::size_t>;

  /// How an array is read: its buffer, and then pairs of a dimension and the place of a variable.
  /// It is empty for the indices themselves.
  using Operand = std::vector<std::size_t>;

  struct Group {
    std::vector<std::size_t> tasks;
    /// Those that vary along the most loops. Sharing others gains little.
    std::set<Operand> operands{};
    std::size_t outputs = 0;
    std::size_t nodes = 0;
  };

  /// Equal for reductions that may be copies of one, under other names for its indices.
  using Likeness = std::vector<std::size_t>;

  /// Where the totals of a task have gone: its new task, and by store the new store.
  struct Moved {
    std::size_t task;
    std::vector<std::size_t> stores;
  };

  [[nodiscard]] const Task& task(std::size_t id) const { return plan_.tasks[id]; }
  [[nodiscard]] std::size_t target_of(const LoopNest& nest) const {
    return program_.assignments[nest.first].target.buffer;
  }

  [[nodiscard]] std::vector<std::size_t> ranges_of(std::size_t id) const {
    std::vector<std::size_t> ranges;
    for (const std::size_t v : task(id).variables) ranges.push_back(structure_.twins[v]);
    return ranges;
  }

  [[nodiscard]] bool can_store_together(const LoopNest& a, const LoopNest& b) const {
    const auto is_plain_result = [&](const LoopNest& nest) {
      const ir::Source target = program_.assignments[nest.first].target;
      return program_.buffers[target.buffer].result && target.version == 1 && nest.checks.empty() &&
             !program_.assignments[nest.first].copies_out &&
             !structure_.statements[nest.first].is_empty;
    };
    return is_plain_result(a) && is_plain_result(b) && ranges_of(a.task) == ranges_of(b.task) &&
           program_.buffers[target_of(a)].dtype == program_.buffers[target_of(b)].dtype;
  }

  [[nodiscard]] bool reads_any(std::size_t id, const std::set<std::size_t>& buffers) const {
    return std::ranges::any_of(sources_read(plan_, id),
                               [&](ir::Source source) { return buffers.contains(source.buffer); });
  }

  /// It has no operands if it cannot join any.
  [[nodiscard]] Group group_of(std::size_t id) const {
    std::map<std::size_t, std::set<Operand>> by_rank;
    for (const std::size_t under : tasks_under(plan_, id)) {
      const Task& own = task(under);
      if (own.interior || !own.spans.empty()) return {{id}};
      ir::IndexSet used = 0;
      for (const ir::NodeId n : own.step.graph.ids()) {
        const ir::Node& node = own.step.graph[n];
        // A loop has been rewritten to suit the choices of this graph, which can be done only once.
        if (node.op == ir::Op::Repeat) return {{id}};
        if (node.is_source() && node.op != ir::Op::Load) used |= ir::only(node.payload);
      }
      if (used != 0) by_rank[static_cast<std::size_t>(std::popcount(used))].emplace();
      for (const Access& access : own.accesses) {
        Operand operand{access.source.buffer};
        for (const Access::Move& move : access.moves) {
          // All the variables of inner reductions have one place, which is past the task's own.
          if (!move.unrolled)
            operand.insert(operand.end(), {move.dimension, task(id).index_of(move.variable)});
        }
        if (!access.task) by_rank[operand.size() / 2].insert(operand);
      }
    }
    if (by_rank.empty()) return {{id}};
    return {
        {id}, by_rank.rbegin()->second, task(id).step.outputs.size(), task(id).step.graph.size()};
  }

  const Likeness& likeness_of(std::size_t id) {
    const auto [entry, is_new] = likenesses_.try_emplace(id);
    Likeness& likeness = entry->second;
    if (!is_new) return likeness;
    likeness = ranges_of(id);
    likeness.erase(likeness.begin(), likeness.begin() + std::ssize(task(id).kept()));
    std::ranges::sort(likeness);
    for (const ir::Source source : sources_read(plan_, id)) likeness.push_back(source.buffer);
    for (const step::Sink& sink : task(id).step.sinks)
      likeness.push_back(static_cast<std::size_t>(sink.fold().op));
    likeness.push_back(task(id).step.graph.size());
    return likeness;
  }

  /// Siblings sway the order of a sum, and copies of one must add alike. So a reduction joins only
  /// together with all that are like it in the whole program.
  void leave_out_copies(std::vector<std::size_t>& group, std::span<const std::size_t> roots) {
    std::set<Likeness> elsewhere;
    for (const std::size_t root : roots) {
      for (const std::size_t id : tasks_under(plan_, root)) {
        runtime::checkpoint();
        if (task(id).step.folds() && std::ranges::count(group, id) == 0)
          elsewhere.insert(likeness_of(id));
      }
    }
    std::erase_if(group, [&](std::size_t id) { return elsewhere.contains(likeness_of(id)); });
  }

  /// A task inside another must not run over a variable of the outer one, which slabs may cut.
  [[nodiscard]] bool rebinds(std::size_t id, std::span<const std::size_t> variables) const {
    return std::ranges::any_of(tasks_under(plan_, id), [&](std::size_t under) {
      const auto reduced = std::span(task(under).variables).subspan(task(under).kept().size());
      return under != id && std::ranges::find_first_of(reduced, variables) != reduced.end();
    });
  }

  bool try_adding(Group& group, std::size_t id, std::size_t most_outputs) const {
    constexpr std::size_t kMostNodes = 1000;
    const Group own = group_of(id);
    if (group.outputs + own.outputs > most_outputs || group.nodes + own.nodes > kMostNodes ||
        std::ranges::find_first_of(own.operands, group.operands) == own.operands.end() ||
        rebinds(id, task(group.tasks[0]).variables))
      return false;
    group.tasks.push_back(id);
    group.operands.insert(own.operands.begin(), own.operands.end());
    group.outputs += own.outputs;
    group.nodes += own.nodes;
    return true;
  }

  std::size_t depth_of(std::size_t id) {
    if (const auto known = depths_.find(id); known != depths_.end()) return known->second;
    std::size_t depth = 0;
    for (const std::size_t need : task(id).needs) depth = std::max(depth, depth_of(need) + 1);
    return depths_[id] = depth;
  }

  /// `roots` are those of the whole program.
  void fuse_reductions(std::size_t root, std::span<const std::size_t> roots) {
    for (std::size_t depth = depth_of(root); depth-- > 0;) {
      std::map<std::vector<std::size_t>, std::vector<Group>> by_box;
      for (const std::size_t id : tasks_under(plan_, root)) {
        runtime::checkpoint();
        if (depth_of(id) != depth || task(id).step.reduced == 0 || task(id).step.is_low_work)
          continue;
        std::vector<std::size_t> box = ranges_of(id);
        std::ranges::copy(task(id).kept(), box.begin());
        box.push_back(task(id).kept().size());
        // The more results there are, the more a register tile needs the registers for those.
        const std::size_t most = box.back() == 0 ? 32 : box.back() == 1 ? 8 : 4;
        std::vector<Group>& groups = by_box[box];
        if (std::ranges::none_of(groups | std::views::reverse | std::views::take(8),
                                 [&](Group& group) { return try_adding(group, id, most); }))
          groups.push_back(group_of(id));
      }
      for (Group& group : by_box | std::views::values | std::views::join) {
        if (group.tasks.size() > 1) leave_out_copies(group.tasks, roots);
        if (group.tasks.size() > 1) merge(group.tasks);
      }
      redirect_readers();
    }
  }

  /// A copy of a task that keeps some of the variables, or that a joint needs. Else the task
  /// itself.
  std::size_t renamed(std::size_t id, const Renaming& renaming, Renaming& copies) {
    if (!is_joining_results_ &&
        std::ranges::none_of(task(id).kept(), [&](auto v) { return renaming.contains(v); }))
      return id;
    if (!copies.contains(id)) {
      const std::size_t copy = plan_.add(with_variables(task(id), renaming, copies));
      copies[id] = copy;
    }
    return copies[id];
  }

  /// A variable that is unrolled stands for its range alone, so it takes the name of its twin.
  Task with_variables(Task copy, const Renaming& renaming, Renaming& copies) {
    const auto rename = [&](std::size_t& v) { v = renaming.contains(v) ? renaming.at(v) : v; };
    std::ranges::for_each(copy.variables, rename);
    for (std::size_t& need : copy.needs) need = renamed(need, renaming, copies);
    for (Access& access : copy.accesses) {
      if (access.task) access.task = renamed(*access.task, renaming, copies);
      for (Access::Move& move : access.moves) {
        if (move.unrolled) move.variable = structure_.twins[move.variable];
        if (!move.unrolled) rename(move.variable);
      }
    }
    return copy;
  }

  std::size_t merge(std::span<const std::size_t> ids) {
    const std::vector<std::size_t> variables = task(ids[0]).variables;
    const step::Step first = task(ids[0]).step;
    is_joining_results_ = !first.folds();
    StepBuilder builder(variables, plan_.parameters, false);
    std::vector<ir::NodeId> outputs;
    std::vector<ir::FoldOf> folds;
    for (const std::size_t id : ids) {
      Renaming renaming;
      Renaming copies;
      for (std::size_t i = 0; i < variables.size(); ++i) {
        if (task(id).variables[i] != variables[i]) renaming[task(id).variables[i]] = variables[i];
      }
      const Task own = with_variables(task(id), renaming, copies);
      const std::vector<ir::NodeId> values = builder.take_in(own, structure_.twins);
      if (!first.folds()) {
        outputs.insert(outputs.end(), values.begin(), values.end());
        continue;
      }
      for (const step::Sink& sink : own.step.sinks) {
        const auto term = std::span(values).subspan(sink.first, sink.width());
        // As the sum that `mean(a)` has in common with `sum(a)`.
        const auto same = std::ranges::find_if(folds, [&](ir::FoldOf fold) {
          return fold.fold == sink.fold().op &&
                 std::ranges::equal(term, std::span(outputs).subspan(fold.first, term.size()));
        });
        const std::size_t place = same != folds.end() ? same->first : outputs.size();
        for (std::size_t i = 0; i < term.size(); ++i) moved_[id].stores.push_back(place + i);
        if (same != folds.end()) continue;
        folds.push_back({sink.fold().op, place});
        outputs.insert(outputs.end(), term.begin(), term.end());
      }
    }
    Task merged =
        first.folds()
            ? builder.reduce(outputs, folds, static_cast<std::size_t>(std::popcount(first.reduced)))
            : builder.store(outputs, std::get<step::Store>(first.sinks[0].action).dtype);
    merged.step.allows_fma = first.allows_fma;
    merged.step.stores_apart = !first.folds();
    const std::size_t made = plan_.add(std::move(merged));
    for (const std::size_t id : first.folds() ? ids : ids.first(0)) moved_[id].task = made;
    return made;
  }

  void redirect_readers() {
    if (moved_.empty()) return;
    for (Task& reader : plan_.tasks) {
      std::set<std::size_t> needs;
      for (Access& access : reader.accesses) {
        if (!access.task) continue;
        if (const auto found = moved_.find(*access.task); found != moved_.end()) {
          access.task = found->second.task;
          access.store = found->second.stores[access.store];
        }
        needs.insert(*access.task);
      }
      reader.needs.assign(needs.begin(), needs.end());
    }
    moved_.clear();
  }

  const ir::Program& program_;
  const Structure& structure_;
  Plan& plan_;
  std::map<std::size_t, std::size_t> depths_;  ///< By task: its longest chain of needs.
  std::map<std::size_t, Likeness> likenesses_;
  std::map<std::size_t, Moved> moved_;
  bool is_joining_results_ = false;
};

}  // namespace

void fuse_siblings(const ir::Program& program, const Structure& structure, Plan& plan) {
  // A mask and the state of a loop tie reductions to a place in the order of tasks.
  const auto is_tied = [](const Task& task) { return task.calls_natives || task.loop; };
  if (plan.tasks.size() > 1 && std::ranges::none_of(plan.tasks, is_tied))
    SiblingFuser(program, structure, plan).run();
}

}  // namespace gridjit::fuse
