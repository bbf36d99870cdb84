#include "engine/backends/cpu/emit_gather.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "engine/backends/cpu/emit_operation.hpp"

namespace gridjit::cpu {
namespace {

using ir::Op;
using llvm::Value;

/// Computes lanes again in scalar registers, from the memory that their operands were loaded from.
class Scalarizer {
 public:
  explicit Scalarizer(VectorBuilder& builder) : b_(builder) {}

  Value* lane_of(Value* vector, unsigned lane) {
    Value*& scalar = made_[{vector, lane}];
    return scalar != nullptr ? scalar : scalar = make(vector, lane);
  }

 private:
  Value* make(Value* vector, unsigned lane) {
    const auto given = [&](unsigned i) { return llvm::cast<llvm::User>(vector)->getOperand(i); };
    const auto operand = [&](unsigned i) { return lane_of(given(i), lane); };
    llvm::Type* scalar = vector->getType()->getScalarType();
    // Volatile, or LLVM would first compute the addresses of all lanes, and spill them.
    if (llvm::isa<llvm::LoadInst>(vector))
      return b_.CreateAlignedLoad(scalar, b_.CreateConstGEP1_64(scalar, given(0), lane),
                                  llvm::Align(1), true);
    if (const auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(vector)) {
      if (std::ranges::all_of(shuffle->getShuffleMask(), [](int from) { return from == 0; }))
        return b_.first_lane(given(0));
      const auto from = static_cast<unsigned>(shuffle->getMaskValue(lane));
      const unsigned count = VectorBuilder::lanes_of(given(0));
      return lane_of(given(from / count), from % count);
    }
    if (llvm::isa<llvm::InsertElementInst>(vector))
      return llvm::cast<llvm::ConstantInt>(given(2))->equalsInt(lane) ? given(1) : operand(0);
    // A cast of bits may change the number of lanes.
    if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(vector);
        cast != nullptr && cast->getOpcode() != llvm::Instruction::BitCast)
      return b_.CreateCast(cast->getOpcode(), operand(0), scalar);
    if (const auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(vector))
      return b_.CreateBinOp(binary->getOpcode(), operand(0), operand(1));
    if (const auto* compare = llvm::dyn_cast<llvm::ICmpInst>(vector))
      return b_.CreateICmp(compare->getPredicate(), operand(0), operand(1));
    if (llvm::isa<llvm::SelectInst>(vector))
      return b_.CreateSelect(operand(0), operand(1), operand(2));
    return b_.CreateExtractElement(vector, lane);
  }

  VectorBuilder& b_;
  std::map<std::pair<Value*, unsigned>, Value*> made_;
};

}  // namespace

bool is_indexed(const ir::Graph& graph, const ir::Node& gather,
                const std::function<bool(ir::NodeId)>& makes) {
  int budget = 40;  // Of nodes, with the address written out as a tree.
  for (std::vector pending{gather.slots[0]}; !pending.empty();) {
    const ir::NodeId id = pending.back();
    const ir::Node& node = graph[id];
    pending.pop_back();
    if (--budget < 0) return false;
    if (node.indices == 0 || (node.op == Op::Load && node.type == ir::Type::Int)) continue;
    const bool is_simple = node.may_wrap() || node.op == Op::Less || node.op == Op::Select ||
                           node.op == Op::Xor || node.op == Op::Position;
    if (!is_simple || !makes(id)) return false;
    pending.insert(pending.end(), node.slots.begin(), node.slots.end());
  }
  return true;
}

Value* emit_indexed_gather(VectorBuilder& b, DType dtype, Value* addresses) {
  llvm::Type* type = elements_of(b, dtype, b.lanes);
  Value* block = llvm::PoisonValue::get(type);
  Scalarizer scalarizer(b);
  for (unsigned lane = 0; lane < b.lanes; ++lane) {
    Value* address = b.CreateIntToPtr(scalarizer.lane_of(addresses, lane), b.getPtrTy());
    block = b.CreateInsertElement(
        block, b.CreateAlignedLoad(type->getScalarType(), address, llvm::Align(1), true), lane);
  }
  return emit_part(b, dtype, block, 0);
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
