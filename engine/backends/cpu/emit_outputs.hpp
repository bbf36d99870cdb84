// Writes the blocks of a stage, in each of the ways that stage_abi.hpp lists.
#pragma once

#include <memory>
#include <vector>

#include "engine/backends/cpu/stage_abi.hpp"
#include "engine/backends/cpu/vector_builder.hpp"

namespace gridjit::cpu {

/// The data of an Operand at a row, and its hint.
llvm::Value* emit_row_of(VectorBuilder& b, llvm::Value* operands, std::size_t which,
                         llvm::Value* row);
llvm::Value* emit_hint_of(VectorBuilder& b, llvm::Value* operands, std::size_t which);
llvm::Value* emit_row_stride_of(VectorBuilder& b, llvm::Value* operands, std::size_t which);

/// Makes it pass the cache.
void mark_streaming(VectorBuilder& b, llvm::StoreInst& store);

template <class Then, class Otherwise>
void emit_choice(VectorBuilder& b, llvm::Value* condition, const Then& then,
                 const Otherwise& otherwise, llvm::MDNode* weights = nullptr) {
  llvm::BasicBlock* first = b.new_block("then");
  llvm::BasicBlock* second = b.new_block("otherwise");
  llvm::BasicBlock* both = b.new_block("written");
  b.CreateCondBr(condition, first, second, weights);
  b.SetInsertPoint(first);
  then();
  b.CreateBr(both);
  b.SetInsertPoint(second);
  otherwise();
  b.CreateBr(both);
  b.SetInsertPoint(both);
}

/// Its calls come in the order listed. It opens and closes the stage's loops.
class OutputEmitter {
 public:
  OutputEmitter(VectorBuilder& builder, const Stage& stage, llvm::Function& function);

  /// Returns the row.
  llvm::Value* open_rows();
  /// Returns the block's first point.
  llvm::Value* open_blocks();
  /// `values` are by output.
  void write_and_close(std::vector<llvm::Value*> values);

 private:
  struct Write {
    llvm::Value* vector;
    std::size_t output;
    std::size_t offset;  ///< In bytes, within the block.
  };

  llvm::Value* is(Writing writing);
  llvm::Value* first_point();
  void prefetch_edges();
  std::vector<Write> lay_out(const std::vector<llvm::Value*>& values);
  void store_whole(const std::vector<Write>& writes, bool streams);
  void store(const std::vector<Write>& writes);
  void store_part(const std::vector<Write>& writes);
  std::vector<llvm::Value*> fold_or_store(const std::vector<llvm::Value*>& values);
  std::vector<llvm::Value*> folded(std::vector<llvm::Value*> totals,
                                   const std::vector<llvm::Value*>& terms);

  VectorBuilder& b_;
  const Stage& stage_;
  llvm::Value* operands_;
  llvm::Value* length_;
  llvm::Value* row_count_;
  llvm::Value* writing_;
  bool stores_;  ///< Into the caller's array.
  bool interleaves_;
  std::size_t point_bytes_;
  std::vector<llvm::Value*> identities_;  ///< By output, if the stage can fold.
  std::unique_ptr<Loop> rows_;
  std::unique_ptr<Loop> blocks_;
  std::vector<llvm::Value*> destinations_;
  std::vector<llvm::PHINode*> totals_;
  std::vector<llvm::PHINode*> row_totals_;
};

}  // namespace gridjit::cpu
