// The part of NodeEmitter for loops, which a block leaves once all of its lanes are done.
#include "engine/cpu/emit_nodes.hpp"

namespace gridjit::cpu {

using llvm::Value;

class NodeEmitter::BodyEmitter : NodeEmitter {
 public:
  BodyEmitter(NodeEmitter& outer, const ir::Loop& loop, std::vector<Value*> operands)
      : NodeEmitter(outer.b_, loop.body), outer_(outer), loop_(loop), given_(std::move(operands)) {}

  /// Returns the state after the last turn.
  std::vector<Value*> run() {
    Value* turns = b_.CreateExtractElement(given_[ir::Loop::kTurns], std::uint64_t{0});
    Value* lanes = true_lanes();
    llvm::BasicBlock* before = b_.GetInsertBlock();
    llvm::BasicBlock* head = b_.new_block("turn");
    llvm::BasicBlock* after = b_.new_block("done");
    b_.CreateCondBr(b_.CreateICmpSGT(turns, b_.word(0)), head, after);

    std::vector<llvm::PHINode*> carried;
    std::vector<llvm::PHINode*> finals;
    const auto starting_as = [&](Value* first, llvm::BasicBlock* block) {
      b_.SetInsertPoint(block);
      llvm::PHINode* value = b_.CreatePHI(first->getType(), 2);
      value->addIncoming(first, before);
      return value;
    };
    for (Value*& state : std::span(given_).subspan(ir::Loop::kFirstState, loop_.exits.size())) {
      finals.push_back(starting_as(state, after));
      state = carried.emplace_back(starting_as(state, head));
    }
    llvm::PHINode* left = starting_as(turns, head);

    const std::vector<Value*> outputs = emit(graph_.operations(), loop_.outputs);
    Value* fewer = b_.CreateSub(left, b_.word(1));
    Value* is_wanted = may_go_on();
    Value* goes_on = b_.CreateAnd(
        {b_.any(b_.CreateAnd(outputs.back(), lanes)), b_.CreateIsNotNull(fewer), is_wanted});
    left->addIncoming(fewer, b_.GetInsertBlock());
    for (std::size_t slot = 0; slot < carried.size(); ++slot) {
      carried[slot]->addIncoming(outputs[slot], b_.GetInsertBlock());
      finals[slot]->addIncoming(outputs[slot], b_.GetInsertBlock());
    }
    b_.CreateCondBr(goes_on, head, after);
    b_.SetInsertPoint(after);
    return {finals.begin(), finals.end()};
  }

 private:
  Value* input(ir::NodeId id) override { return given_[graph_[id].payload]; }
  Value* compute(const ir::Node& node, llvm::ArrayRef<Value*> operands) override {
    return outer_.compute(node, operands);
  }
  [[nodiscard]] std::vector<plan::Instruction> order(
      const ir::Graph& graph, std::span<const ir::NodeId> nodes,
      std::span<const ir::NodeId> outputs) const override {
    return outer_.order(graph, nodes, outputs);
  }
  Value* true_lanes() override { return outer_.true_lanes(); }
  Value* may_go_on() override { return outer_.may_go_on(); }

  NodeEmitter& outer_;
  const ir::Loop& loop_;
  std::vector<Value*> given_;
};

Value* NodeEmitter::final_state(const ir::Node& repeat, std::vector<Value*> operands) {
  std::vector<Value*>& finals = known_.finals[ir::run_of(repeat)];
  if (finals.empty()) finals = BodyEmitter(*this, ir::loop_of(repeat), std::move(operands)).run();
  return finals[ir::exit_of(repeat).slot];
}

}  // namespace gridjit::cpu
