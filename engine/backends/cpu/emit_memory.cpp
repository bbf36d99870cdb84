#include "engine/backends/cpu/emit_memory.hpp"

#include "runtime/host_memory.hpp"

namespace gridjit::cpu {
namespace {

using llvm::Value;

llvm::Type* elements_of(VectorBuilder& b, DType dtype, unsigned count) {
  const ir::Type type = ir::type_of(dtype);
  llvm::Type* part = ir::is_real(type) ? b.scalar_type(type)
                                       : b.getIntNTy(8 * static_cast<unsigned>(dtype_size(dtype)));
  return llvm::FixedVectorType::get(part, count * static_cast<unsigned>(ir::parts_of(dtype)));
}

}  // namespace

Value* emit_block_load(VectorBuilder& b, DType dtype, Value* data, Value* offset) {
  return b.CreateAlignedLoad(elements_of(b, dtype, b.lanes),
                             b.CreateGEP(elements_of(b, dtype, 1), data, offset), llvm::Align(1));
}

void emit_block_prefetch(VectorBuilder& b, DType dtype, Value* data, Value* offset) {
  Value* block = b.CreateGEP(elements_of(b, dtype, 1), data, offset);
  for (std::size_t at = 0; at < b.lanes * dtype_size(dtype); at += runtime::kCacheLine) {
    b.prefetch(b.CreateConstGEP1_64(b.getInt8Ty(), block, at), false);
  }
}

Value* emit_copies(VectorBuilder& b, DType dtype, Value* element) {
  std::vector<int> mask(b.lanes * ir::parts_of(dtype));
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = static_cast<int>(i % ir::parts_of(dtype));
  return b.CreateShuffleVector(
      b.CreateAlignedLoad(elements_of(b, dtype, 1), element, llvm::Align(1)), mask);
}

Value* emit_part(VectorBuilder& b, DType dtype, Value* block, std::size_t part) {
  if (dtype == DType::Bool) return b.CreateIsNotNull(block);
  if (ir::type_of(dtype) == ir::Type::Int)
    return b.CreateIntCast(block, b.block_type(ir::Type::Int), ir::is_signed_integer(dtype));
  if (!is_complex(dtype)) return block;
  std::vector<int> mask(b.lanes);
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = static_cast<int>(2 * i + part);
  return b.CreateShuffleVector(block, mask);
}

/// Away from its edges a wrapped or guarded shift reads neighbours, which one load fetches.
Value* emit_gather(VectorBuilder& b, DType dtype, Value* addresses, Value* count) {
  std::vector<std::uint64_t> numbers(b.lanes);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = i;
  Value* lane = llvm::ConstantDataVector::get(b.getContext(), numbers);
  Value* first = b.CreateExtractElement(addresses, std::uint64_t{0});
  Value* firsts = b.CreateVectorSplat(b.lanes, first);
  Value* in_a_row = b.CreateAdd(
      firsts, b.CreateMul(lane, llvm::ConstantInt::get(lane->getType(), dtype_size(dtype))));
  Value* is_scattered =
      b.CreateOr(b.any(b.CreateICmpNE(addresses, in_a_row), b.native_lanes(lane->getType())),
                 b.CreateICmpSLT(count, b.getInt64(b.lanes)));
  llvm::BasicBlock* scattered = b.new_block("scattered");
  llvm::BasicBlock* adjacent = b.new_block("adjacent");
  llvm::BasicBlock* gathered = b.new_block("gathered");
  b.CreateCondBr(is_scattered, scattered, adjacent);

  b.SetInsertPoint(adjacent);
  Value* loaded = emit_block_load(b, dtype, b.CreateIntToPtr(first, b.getPtrTy()), b.getInt64(0));
  b.CreateBr(gathered);

  b.SetInsertPoint(scattered);
  Value* valid =
      b.CreateSelect(b.CreateICmpSLT(lane, b.CreateVectorSplat(b.lanes, count)), addresses, firsts);
  Value* picked = b.CreateMaskedGather(
      loaded->getType(), b.CreateIntToPtr(valid, b.block_of(b.getPtrTy())), llvm::Align(1));
  b.CreateBr(gathered);

  b.SetInsertPoint(gathered);
  llvm::PHINode* block = b.CreatePHI(loaded->getType(), 2);
  block->addIncoming(loaded, adjacent);
  block->addIncoming(picked, scattered);
  return emit_part(b, dtype, block, 0);
}

}  // namespace gridjit::cpu
