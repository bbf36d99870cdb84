// Cuts a program into steps: a loop nest for each run of assignments that fuse, and a task for each
// reduction that is too long to unroll. `v[i] = u[i]/sum(u[j] for j); v[i] += 1` is one loop nest,
// whose task needs that of the sum.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/ranges/ranges.hpp"
#include "engine/step/step.hpp"

namespace gridjit::fuse {

/// All that the steps depend on among the ranges.
struct Structure {
  struct Statement {
    bool fuses;  ///< With the one before.
    bool wraps_far;
    bool is_empty;
  };

  static constexpr std::int64_t kLong = -1;

  std::vector<std::int64_t> short_extents;  ///< By variable; kLong unless it may be unrolled.
  std::vector<Statement> statements;        ///< By assignment.
  std::vector<bool> has_long_reduction{};   ///< By row of Program::loops. See SteppedLoop.
  /// By variable: the first that has the same range, if the program has any siblings to fuse.
  std::vector<std::size_t> twins{};

  [[nodiscard]] std::string key() const;
};

Structure structure_of(const ir::Program& program, const ranges::Ranges& ranges);

/// Where a Load reads.
struct Access {
  struct Move {
    std::size_t dimension;
    std::size_t variable;
    ir::Quantity factor;
    std::optional<std::int64_t> unrolled;  ///< How far into its range the variable stands.

    friend auto operator<=>(const Move&, const Move&) = default;
  };

  ir::Source source{};
  bool broadcasts = false;
  std::vector<ir::Quantity> offsets{};  ///< By dimension.
  std::vector<Move> moves{};
  /// In place of those: a value that another task has reduced.
  std::optional<std::size_t> task{};
  std::size_t store = 0;

  friend auto operator<=>(const Access&, const Access&) = default;
};

/// A loop at one point would leave all lanes and threads but one idle. So if its state enters a
/// long reduction, as in `repeat 20 { m = m + mean(tanh(u[j] - m) for j) }`, the host runs the
/// loop, and launches the steps of its body for each iteration.
struct SteppedLoop {
  ir::Quantity count;
  std::size_t state;              ///< The task of the first values, whose results the body loads.
  std::vector<std::size_t> body;  ///< The reductions that depend on those.
  bool may_end_early;
};

/// A step, with the variables and the arrays that it stands for.
struct Task {
  step::Step step;
  std::vector<std::size_t> variables;  ///< By index. The reduced ones come last.
  std::vector<Access> accesses;        ///< By load.
  std::vector<ir::Source> gathered;
  std::vector<std::size_t> needs;  ///< The tasks that it loads from.
  bool calls_natives = false;      ///< Itself, or through those.
  /// Whether its results depend on which points read them, and so hold for one slab only.
  bool follows_mask = false;
  /// Set if its results are a loop's next state, and then whether the loop's condition held.
  std::optional<SteppedLoop> loop;
  /// The task that does the same with loads, where its shifted subscripts are in bounds.
  std::optional<std::size_t> interior;

  /// A dimension of its totals that is computed whole, whatever part of it a reader runs over.
  struct Span {
    std::size_t variable;
    std::size_t reader;  ///< The variable that picks an element of it.
  };
  /// They follow the kept variables. A scatter has one for each dimension of its cells, and keeps
  /// nothing. A scan has one, for its last variable.
  std::vector<Span> spans;

  /// Its rank, if it has no such variable.
  [[nodiscard]] std::size_t index_of(std::size_t variable) const {
    return static_cast<std::size_t>(std::ranges::find(variables, variable) - variables.begin());
  }
  [[nodiscard]] std::span<const std::size_t> kept() const {
    const auto reduced = static_cast<std::size_t>(std::popcount(step.reduced));
    return std::span(variables).first(step.scatters() ? 0
                                                      : variables.size() - reduced - spans.size());
  }
  /// A copy with `others` in the places of its variables. Its needs must have no dimension.
  [[nodiscard]] Task over(const std::vector<std::size_t>& others) const {
    Task copy = *this;
    copy.variables = others;
    for (Access& access : copy.accesses) {
      for (Access::Move& move : access.moves) {
        if (!move.unrolled) move.variable = others[index_of(move.variable)];
      }
    }
    return copy;
  }
  /// Whether its totals have no dimension.
  [[nodiscard]] bool is_scalar() const { return kept().empty() && spans.empty(); }
  /// Whether the host can run it, whatever the device.
  [[nodiscard]] bool needs_no_device() const {
    return variables.empty() && accesses.empty() && gathered.empty() && !calls_natives;
  }
};

struct LoopNest {
  std::size_t first;  ///< Assignments.
  std::size_t last;
  std::size_t task = 0;
  /// Each finds the greatest error value of one assignment.
  std::map<std::size_t, std::size_t> checks{};

  /// One task for this nest and the next few.
  struct Joint {
    std::size_t nests;
    std::size_t task;
    std::vector<std::size_t> stored;  ///< The nests whose targets anything outside it reads.
  };
  std::optional<Joint> joint{};
  /// Set if its task only copies all the totals of that one, which may as well store them itself.
  std::optional<std::size_t> copies{};
  /// Whether it copies out the last values of a loop's array, which nothing then reads.
  bool is_dead = false;
  /// Set if it is in a loop, and copies all of one of the loop's arrays to all of another. The two
  /// then share their memory until either is written, and no task runs.
  std::optional<ir::Source> renames{};
  /// Of one that a joint stores: the old values that this reads last, and only at its own point. So
  /// the nest may take their memory, as the next level of a wave takes that of the one before last.
  std::set<ir::Source> may_replace{};
  /// Of a scatter in a loop, by variable: a task for the host that finds the one position at which
  /// it adds, as the n of `energy[n] += ...`. The others keep their values, and need no pass.
  std::map<std::size_t, std::size_t> places{};
};

struct Plan {
  std::vector<ir::Parameter> parameters;
  std::vector<Task> tasks;
  std::vector<LoopNest> nests;
  /// By buffer of a loop over arrays: a task that copies any box of it, and has no variables.
  std::map<std::size_t, std::size_t> copiers{};
  /// Likewise: the first of the buffers that it may share memory with.
  std::map<std::size_t, std::size_t> families{};

  /// The nest that starts with an assignment, or the number of nests if that is past the last.
  [[nodiscard]] std::size_t nest_at(std::size_t assignment) const {
    return static_cast<std::size_t>(
        std::ranges::lower_bound(nests, assignment, {}, &LoopNest::first) - nests.begin());
  }
  std::size_t add(Task task) {
    task.calls_natives = !ir::Natives(task.step.graph).all().empty() ||
                         std::ranges::any_of(task.needs, [&](std::size_t need) {
                           return tasks[need].calls_natives;
                         });
    tasks.push_back(std::move(task));
    return tasks.size() - 1;
  }
};

/// `root` and the reductions that it needs, directly or not, but for those that `is_done`.
std::vector<std::size_t> tasks_under(const Plan& plan, std::size_t root,
                                     const std::function<bool(const Task&)>& is_done = {});

/// The arrays that a task reads, itself or through the reductions that it needs.
std::set<ir::Source> sources_read(const Plan& plan, std::size_t task);

/// The same for its task and its checks.
std::set<ir::Source> sources_of_nest(const Plan& plan, const LoopNest& nest);

Plan make_plan(const ir::Program& program, const Structure& structure);

/// The same with every reduction unrolled, however long. The totals of those that are `settled` are
/// taken to be 0.
Plan make_unrolled_plan(const ir::Program& program, const ranges::Ranges& ranges,
                        const frontend::Source& text, const std::set<std::size_t>& settled);

}  // namespace gridjit::fuse
