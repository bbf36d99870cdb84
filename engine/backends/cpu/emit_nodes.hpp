// Emits a list of nodes, with branches round the costly sides of choices.
#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/backends/cpu/vector_builder.hpp"
#include "engine/step/branches.hpp"

namespace gridjit::cpu {

class NodeEmitter : public step::Interface {
 public:
  NodeEmitter(VectorBuilder& builder, const ir::Graph& graph) : b_(builder), graph_(graph) {}

 protected:
  /// Returns the values of `outputs`.
  std::vector<llvm::Value*> emit(std::span<const ir::NodeId> nodes,
                                 std::span<const ir::NodeId> outputs);

  /// A node that is not among those emitted, at its first use.
  virtual llvm::Value* input(ir::NodeId id) = 0;
  virtual llvm::Value* compute(const ir::Node& node, llvm::ArrayRef<llvm::Value*> operands) = 0;

  /// Chooses the order, and the branches.
  [[nodiscard]] virtual std::vector<step::Instruction> order(
      const ir::Graph& graph, std::span<const ir::NodeId> nodes,
      std::span<const ir::NodeId> outputs) const {
    return step::order_with_branches(graph, nodes, outputs);
  }
  /// The lanes that hold points. The others must not keep a loop going.
  virtual llvm::Value* true_lanes() = 0;
  /// Emits the poll that ends a loop early once the call has been stopped.
  virtual llvm::Value* may_go_on() = 0;

  /// What was emitted inside a branch is forgotten after it.
  struct Known {
    std::unordered_map<ir::NodeId, llvm::Value*> values;
    std::unordered_map<ir::NodeId, llvm::Value*>
        blocks;  ///< As loaded, with both parts of a complex.
    std::map<ir::Run, std::vector<llvm::Value*>> finals;
  };

  VectorBuilder& b_;
  const ir::Graph& graph_;
  Known known_;

 private:
  class BodyEmitter;
  class RareEmitter;

  llvm::Value* value_of(ir::NodeId id);
  llvm::Value* result_of_call(const ir::Node& call, const std::vector<llvm::Value*>& operands);
  llvm::Value* final_state(const ir::Node& repeat, std::vector<llvm::Value*> operands);
};

/// For nodes that neither gather nor call the host, in lanes that all hold points.
class PlainEmitter : public NodeEmitter {
 public:
  using NodeEmitter::NodeEmitter;
  explicit PlainEmitter(VectorBuilder& builder) : NodeEmitter(builder, builder.spec.step.graph) {}

 protected:
  llvm::Value* compute(const ir::Node& node, llvm::ArrayRef<llvm::Value*> operands) override;
  llvm::Value* true_lanes() override {
    return llvm::ConstantInt::getTrue(b_.block_type(ir::Type::Bool));
  }
  llvm::Value* may_go_on() override { return b_.getTrue(); }

  /// A call gives the values of the other operations, among its `uniforms`.
  [[nodiscard]] std::vector<ir::NodeId> varying_operations() const;
  llvm::Value* uniform(ir::NodeId id, llvm::Value* uniforms);
};

}  // namespace gridjit::cpu
