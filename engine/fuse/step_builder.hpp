// Builds the graph of one step, and makes a task of it.
#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "engine/fuse/plan.hpp"

namespace gridjit::fuse {

class StepBuilder {
 public:
  using NodeId = ir::NodeId;

  /// `variables` become the step's indices. `parameters` are shared by all steps.
  StepBuilder(std::vector<std::size_t> variables, std::vector<ir::Parameter>& parameters,
              bool is_fast)
      : variables_(std::move(variables)), parameters_(parameters), is_fast_(is_fast) {}

  [[nodiscard]] const std::vector<std::size_t>& variables() const { return variables_; }

  NodeId real(ir::Type type, double value) {
    return graph.constant(type, ir::real_bits(type, value));
  }
  NodeId call(std::string_view function, NodeId argument);
  NodeId whole(std::int64_t value) {
    return graph.constant(ir::Type::Int, static_cast<ir::Bits>(value));
  }
  NodeId parameter(ir::Type type, const ir::Parameter& source);
  /// Its type is that of `a`, or for a comparison, Bool.
  NodeId apply(ir::Op op, NodeId a, NodeId b);
  NodeId select(NodeId condition, NodeId a, NodeId b);
  NodeId convert(NodeId value, ir::Type type);
  NodeId clamp(NodeId value, NodeId lowest, NodeId highest);
  [[nodiscard]] bool is_zero(NodeId id) const {
    return graph[id].op == ir::Op::Constant && graph[id].payload == 0;
  }
  /// Takes `term` into `total`; both start at the fold's first value.
  void combine(ir::Fold fold, std::span<NodeId> total, std::span<const NodeId> term);

  /// Folds `terms` as a long reduction may: in double, in short chains that overlap in time, and
  /// with products fused. The totals have the types of the terms.
  std::vector<NodeId> fold_freely(std::vector<std::vector<NodeId>> terms,
                                  std::span<const ir::FoldOf> folds);

  /// Copies in the graph of a task that has the same variables, and returns its outputs. A
  /// parameter of a variable's range becomes that of its twin.
  std::vector<NodeId> take_in(const Task& task, std::span<const std::size_t> twins);

  /// A Position or a Coordinate.
  NodeId source(ir::Op op, ir::Type type, std::size_t variable);
  /// `along` are the variables that its address depends on.
  NodeId load(const Access& access, DType dtype, std::size_t part,
              std::span<const std::size_t> along);

  Task store(std::vector<NodeId> stores, DType dtype);
  /// Over its last `count` variables, in double precision.
  Task reduce(std::vector<NodeId> stores, const std::vector<ir::FoldOf>& folds, std::size_t count);
  /// For a step of rank 0, whose `values` other tasks load as they do totals.
  Task at_one_point(std::vector<NodeId> values);

  /// The same over `reduced`, as a task that has only those indices and the ones that it uses.
  Task reduce_part(std::vector<NodeId> stores, const std::vector<ir::FoldOf>& folds,
                   ir::IndexSet reduced);

  ir::Graph graph;

 private:
  void add_pairs(std::span<NodeId> total, std::span<const NodeId> term);
  void add_levels(std::span<NodeId> total, std::span<const NodeId> term);
  /// A task that computes `stores` and nothing else, and has no sinks yet.
  Task finish(std::vector<NodeId> stores);
  [[nodiscard]] std::size_t index_of(std::size_t variable) const;
  [[nodiscard]] std::vector<std::size_t> variables_in(ir::IndexSet indices) const;

  std::vector<std::size_t> variables_;
  std::vector<ir::Parameter>& parameters_;
  bool is_fast_;
  std::map<Access, std::size_t> load_numbers_;
  std::vector<std::pair<const Access*, DType>> loads_;
};

}  // namespace gridjit::fuse
