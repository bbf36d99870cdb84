// A counted loop of generated code, with the values that it carries from turn to turn.
#pragma once

#include "engine/backends/cpu/vector_builder.hpp"

namespace gridjit::cpu {

/// It runs at least once.
class Loop {
 public:
  Loop(VectorBuilder& builder, const char* name, llvm::Value* first)
      : b_(builder), before_(builder.GetInsertBlock()), head_(builder.new_block(name)) {
    b_.CreateBr(head_);
    b_.SetInsertPoint(head_);
    counter = carry(first);
  }

  /// Its value at the start of a turn. Call it before anything is emitted into the loop.
  llvm::PHINode* carry(llvm::Value* initial) {
    llvm::PHINode* value = b_.CreatePHI(initial->getType(), 2);
    value->addIncoming(initial, before_);
    return value;
  }
  /// Call it just before `close`.
  void pass_on(llvm::PHINode* carried, llvm::Value* next) const {
    carried->addIncoming(next, b_.GetInsertBlock());
  }

  void close(std::int64_t step, llvm::Value* end) {
    llvm::Value* next = b_.CreateAdd(counter, b_.word(step));
    pass_on(counter, next);
    llvm::BasicBlock* after = b_.new_block("after");
    b_.CreateCondBr(b_.CreateICmpSLT(next, end), head_, after);
    b_.SetInsertPoint(after);
  }

  llvm::PHINode* counter = nullptr;

 private:
  VectorBuilder& b_;
  llvm::BasicBlock* before_;
  llvm::BasicBlock* head_;
};

}  // namespace gridjit::cpu
