// Emits a list of nodes, with branches round the costly sides of choices.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/cpu/vector_builder.hpp"
#include "engine/plan/branches.hpp"

namespace gridjit::cpu {

class NodeEmitter {
 public:
  explicit NodeEmitter(VectorBuilder& builder)
      : b_(builder), graph_(builder.blueprint.step.graph) {}
  virtual ~NodeEmitter() = default;
  NodeEmitter(const NodeEmitter&) = delete;
  NodeEmitter& operator=(const NodeEmitter&) = delete;

 protected:
  /// Returns the values of `outputs`.
  std::vector<llvm::Value*> emit(std::span<const plan::Instruction> code,
                                 std::span<const ir::NodeId> outputs);

  /// A node that is not among those emitted, at its first use.
  virtual llvm::Value* input(ir::NodeId id) = 0;
  virtual llvm::Value* compute(const ir::Node& node, llvm::ArrayRef<llvm::Value*> operands) = 0;

  /// What was emitted inside a branch is forgotten after it.
  struct Known {
    std::unordered_map<ir::NodeId, llvm::Value*> values;
    std::unordered_map<ir::NodeId, llvm::Value*>
        blocks;  ///< As loaded, with both parts of a complex.
  };

  VectorBuilder& b_;
  const ir::Graph& graph_;
  Known known_;

 private:
  llvm::Value* value_of(ir::NodeId id);
};

}  // namespace gridjit::cpu
