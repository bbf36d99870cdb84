// Translates a program's nodes into a step's: it unrolls reductions or loads their results, and
// turns elements into loads or gathers.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/fuse/step_builder.hpp"

namespace gridjit::fuse {

/// What the translators of one program share.
struct PlanBuilder {
  const ir::Program& program;
  const Structure& structure;
  std::vector<bool> is_unrolled;     ///< By scope.
  std::vector<std::size_t> aliases;  ///< By variable: that of the first statement it is fused with.
  Plan plan;
  bool is_point;  ///< Whether it is for a function of one point, whose sums all add in order.
  bool wraps_far = false;  ///< In the nest under way.
  /// By scope and FoldGroup. A check that cannot fail has no task.
  std::map<std::pair<std::size_t, std::size_t>, std::optional<std::size_t>> reductions{};
  /// By scope and Loop that has tasks of its own: the one that has its last state.
  std::map<std::pair<std::size_t, ir::NodeId>, std::size_t> loops{};
  /// By Carried of a stepped loop under way: where its body loads it.
  std::map<ir::NodeId, Access> state{};
  ir::IndexSet stepping = 0;  ///< What marks the state of those loops.
  int depth = 0;
  std::set<std::size_t> settled{};  ///< The reductions whose totals are known to be 0.
};

class Translator {
 public:
  using NodeId = ir::NodeId;

  Translator(PlanBuilder& builder, std::vector<std::size_t> variables)
      : builder_(builder),
        program_(builder.program),
        step_(std::move(variables), builder.plan.parameters, builder.program.is_fast) {}

  std::vector<NodeId> translate(std::span<const NodeId> nodes, std::size_t scope);
  /// Makes reads of what `assignment` stores take `stores` instead.
  void forward(const ir::Assignment& assignment, std::vector<NodeId> stores);
  StepBuilder& step() { return step_; }
  /// Adds the task that this has made to the plan. If it gathers at subscripts that are linear away
  /// from the edges, `make` gets another translator, to make its interior with.
  std::size_t add_with_interior(Task task, const std::function<Task(Translator&)>& make);

 private:
  /// A scope, one term of a scope that is unrolled, or the iteration of one that is a loop.
  struct Context {
    std::size_t scope;
    Context* parent;
    std::vector<std::optional<std::int64_t>> unrolled{};  ///< By variable of the scope.
    std::vector<std::optional<NodeId>> looped{};  ///< Likewise: a position that is computed.
    std::unordered_map<NodeId, NodeId> done{};
    /// By Loop and Reduce: the step's nodes for its values.
    std::unordered_map<NodeId, std::vector<NodeId>> tuples{};
  };

  struct Bound {
    std::size_t variable;
    std::optional<std::int64_t> unrolled;
    std::optional<NodeId> looped;
  };

  /// A FoldGroup, where it is used.
  struct Folded {
    std::size_t scope;
    std::vector<NodeId> operands;  ///< The values of a term, and then the filter, if it has one.
    std::vector<ir::FoldOf> folds;
    std::size_t group;
    std::vector<std::size_t> kept{};  ///< If it is a task of its own: what its totals vary along.
  };

  Context& context_of(std::size_t scope);
  Context& binding(Context& context, ir::IndexSet indices) const;
  Bound find(Context& context, std::size_t index) const;
  NodeId translate(NodeId root, Context& context);
  [[nodiscard]] std::vector<NodeId> inputs_of(const ir::Node& node) const;
  /// `node` has the translations of its inputs.
  NodeId translate_node(NodeId id, const ir::Node& node, Context& context);

  [[nodiscard]] bool is_empty(std::size_t scope) const;
  void reduce(Context& context, std::size_t group);
  std::vector<NodeId> unroll(Context& parent, const Folded& folded);
  std::vector<NodeId> load_reduced(Context& parent, Folded own);
  std::optional<std::size_t> add_reduction(const Folded& reduction,
                                           std::optional<std::size_t> mask);
  /// Given the task of a `mask`, it is 0 where that is.
  std::vector<NodeId> term_of_task(const Folded& reduction, std::optional<std::size_t> mask);
  NodeId load_result(const Folded& reduction, std::size_t task, std::size_t store);

  // In sequels.cpp.
  NodeId position_in(Context& context, std::size_t index);
  /// Puts the identities in place of `term` unless it `counts`.
  void keep_only(NodeId counts, std::span<NodeId> term, std::span<const ir::FoldOf> folds);
  std::vector<NodeId> dense_term(const Folded& folded, Context& context);
  /// Nothing unless it is a scan, or can be a scatter.
  std::optional<std::size_t> add_sequel(const Folded& folded);
  std::size_t add_scan(const Folded& folded);
  [[nodiscard]] bool can_scatter(const Folded& folded) const;
  std::size_t add_scatter(const Folded& folded);
  std::vector<NodeId> deposit(const Folded& folded, std::span<const std::size_t> along,
                              Context& context);
  bool joins_last_scatter(std::size_t id);

  void guard_reductions(std::span<NodeId> roots);
  std::size_t add_masked(const Folded& reduction, NodeId guard);
  std::vector<NodeId> close_guarded(const ir::Recurrence& loop);

  NodeId new_carried(ir::Type type);
  NodeId final_state(const ir::Node& project, Context& context);
  std::vector<NodeId> close(const ir::Node& node, Context& context);
  [[nodiscard]] bool stands_apart(const ir::Node& loop) const;
  std::size_t add_hoisted_loop(NodeId id, std::size_t scope);
  std::size_t add_stepped_loop(const ir::Node& node, std::size_t scope);
  NodeId load_state(const Access& access, ir::Type type);
  bool is_in_loop(const ir::Reduction& reduction, std::vector<NodeId> terms,
                  Context& context) const;
  std::vector<NodeId> reduce_in_loop(Context& parent, const Folded& folded);

  /// Away from the edges, so is a subscript that wraps, is clamped or is checked by a kernel.
  bool is_linear(std::size_t read, Context& context, bool in_interior) const;
  NodeId element(const ir::Node& node, Context& context);
  NodeId load(const ir::Read& read, std::size_t part, Context& context);
  NodeId safe_subscript(std::size_t read, std::size_t dimension, Context& context);
  NodeId coordinate_of(std::size_t variable, NodeId position, ir::Type type);
  NodeId coordinate_at(std::size_t axis, NodeId subscript, ir::Type type);
  NodeId of_dimension(ir::Parameter::Kind kind, ir::Source source, std::size_t dimension);

  PlanBuilder& builder_;
  const ir::Program& program_;
  StepBuilder step_;
  std::map<std::size_t, Context> contexts_;
  bool is_interior_ = false;
  bool has_interior_ = false;
  std::vector<Folded> awaited_;
  /// In the task of a hoisted loop: its indices, which the loops that stay beside it have too.
  std::optional<ir::IndexSet> hoisted_;
  const ir::Assignment* forwarded_ = nullptr;
  std::vector<NodeId> forwarded_stores_;
  /// The task of the scatter that the statement before is, or that it has joined.
  std::optional<std::size_t> last_scatter_;
  bool has_scattered_ = false;  ///< In the statement under way.
};

}  // namespace gridjit::fuse
