#include "engine/backends/cpu/emit_nodes.hpp"

#include "engine/backends/cpu/emit_node.hpp"

namespace gridjit::cpu {

using ir::NodeId;
using llvm::Value;

std::vector<Value*> NodeEmitter::emit(std::span<const NodeId> nodes,
                                      std::span<const NodeId> outputs) {
  struct Outside {
    llvm::BasicBlock* before;
    llvm::BasicBlock* after;
    Known known;
  };
  std::vector<Outside> branches;
  const auto values_of = [&](std::span<const NodeId> ids) {
    std::vector<Value*> values;
    for (const NodeId id : ids) values.push_back(value_of(id));
    return values;
  };
  const std::vector<step::Instruction> code = order(graph_, nodes, outputs);
  for (std::size_t next = 0; next < code.size();) {
    const auto& [kind, id, when, kept, is_rare] = code[next++];
    if (kind == step::Instruction::Kind::Compute) {
      const ir::Node& node = graph_[id];
      Value* value = node.op == ir::Op::Repeat ? final_state(node, values_of(node.operands()))
                                               : compute(node, values_of(node.operands()));
      known_.values[id] = value;
    } else if (kind == step::Instruction::Kind::Enter) {
      // A block skips the branch if none of its lanes takes it.
      Value* is_taken = b_.any(when ? value_of(id) : b_.CreateNot(value_of(id)));
      llvm::BasicBlock* taken = b_.new_block("taken");
      branches.push_back({b_.GetInsertBlock(), b_.new_block("joined"), known_});
      b_.CreateCondBr(
          is_taken, taken, branches.back().after,
          is_rare ? llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights() : nullptr);
      b_.SetInsertPoint(taken);
    } else {
      Outside& outside = branches.back();
      // The selects that end a branch go inside it, so a block that skips it skips them too.
      std::vector<std::pair<NodeId, Value*>> merging;
      for (const NodeId later : kept) merging.emplace_back(later, nullptr);
      for (; next < code.size() && code[next].kind == step::Instruction::Kind::Compute; ++next) {
        const ir::Node& select = graph_[code[next].node];
        if (select.op != ir::Op::Select || select.slots[0] != id) break;
        const auto other = outside.known.values.find(select.slots[when ? 2 : 1]);
        if (other == outside.known.values.end()) break;
        Value* value = compute(select, values_of(select.operands()));
        known_.values[code[next].node] = value;
        merging.emplace_back(code[next].node, other->second);
      }
      llvm::BasicBlock* last = b_.GetInsertBlock();
      b_.CreateBr(outside.after);
      b_.SetInsertPoint(outside.after);
      for (const auto& [later, skipped] : merging) {
        llvm::PHINode* merged = b_.CreatePHI(known_.values.at(later)->getType(), 2);
        merged->addIncoming(known_.values.at(later), last);
        merged->addIncoming(skipped != nullptr ? skipped : llvm::UndefValue::get(merged->getType()),
                            outside.before);
        outside.known.values[later] = merged;
      }
      known_ = std::move(outside.known);
      branches.pop_back();
    }
  }
  return values_of(outputs);
}

Value* NodeEmitter::value_of(NodeId id) {
  if (graph_[id].op == ir::Op::Constant) return emit_node(b_, graph_[id], {});
  Value*& value = known_.values[id];
  if (value == nullptr) value = input(id);
  return value;
}

}  // namespace gridjit::cpu
