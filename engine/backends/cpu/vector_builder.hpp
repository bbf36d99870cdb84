// LLVM's instruction builder, for values that have one lane per point of a block.
#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include "engine/backends/cpu/kernel_spec.hpp"

namespace gridjit::cpu {

/// Builds one function of a module.
class VectorBuilder : public llvm::IRBuilder<> {
 public:
  VectorBuilder(const KernelSpec& kernel, llvm::Function& function, std::int64_t points)
      : llvm::IRBuilder<>(llvm::BasicBlock::Create(function.getContext(), "entry", &function)),
        spec(kernel),
        lanes(static_cast<unsigned>(points)),
        function_(function) {
    // Left to itself, LLVM splits 512-bit vectors in two.
    const std::string bits = std::to_string(8 * kernel.target.vector_bytes);
    function.addFnAttr("min-legal-vector-width", bits);
    function.addFnAttr("prefer-vector-width", bits);
    // Otherwise a spilled vector may straddle two cache lines.
    function.addFnAttr(
        llvm::Attribute::getWithStackAlignment(function.getContext(), native_alignment()));
    if (kernel.natives.all().empty()) function.setDoesNotThrow();
  }

  [[nodiscard]] llvm::Module& module() const { return *function_.getParent(); }

  llvm::Type* scalar_type(ir::Type type) {
    if (ir::is_real(type)) return type == ir::Type::F32 ? getFloatTy() : getDoubleTy();
    return getIntNTy(type == ir::Type::Bool ? 1 : 64);
  }
  [[nodiscard]] llvm::Type* block_of(llvm::Type* scalar) const {
    return llvm::FixedVectorType::get(scalar, lanes);
  }
  llvm::Type* block_type(ir::Type type) { return block_of(scalar_type(type)); }

  static unsigned lanes_of(const llvm::Value* vector) {
    return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
  }
  /// The lanes of one of the CPU's own vectors.
  [[nodiscard]] unsigned native_lanes(llvm::Type* type) const {
    const auto bits = static_cast<unsigned>(8 * spec.target.vector_bytes);
    return std::min(lanes, bits / type->getScalarSizeInBits());
  }

  llvm::Value* word(std::int64_t value) {
    return llvm::ConstantInt::getSigned(getInt64Ty(), value);
  }
  llvm::Value* offset(llvm::Value* address, llvm::Value* bytes) {
    return CreateGEP(getInt8Ty(), address, bytes);
  }
  /// For a write, into the nearest cache, and otherwise into the next.
  void prefetch(llvm::Value* address, bool is_write) {
    CreateIntrinsic(llvm::Intrinsic::prefetch, {getPtrTy()},
                    {address, getInt32(is_write ? 1 : 0), getInt32(is_write ? 3 : 2), getInt32(1)});
  }
  /// Of `count` lanes, those whose number is at least `begin` and below `end`.
  llvm::Value* lanes_within(unsigned count, llvm::Value* begin, llvm::Value* end) {
    std::vector<std::uint32_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    llvm::Value* all = llvm::ConstantDataVector::get(getContext(), numbers);
    const auto spread = [&](llvm::Value* bound) {
      return CreateVectorSplat(count, CreateTrunc(bound, getInt32Ty()));
    };
    return CreateAnd(CreateICmpSGE(all, spread(begin)), CreateICmpSLT(all, spread(end)));
  }

  static llvm::Value* real_like(llvm::Value* like, double value) {
    return llvm::ConstantFP::get(like->getType(), value);
  }
  llvm::Value* fma(llvm::Value* a, llvm::Value* b, llvm::Value* c) {
    return CreateIntrinsic(llvm::Intrinsic::fma, {a->getType()}, {a, b, c});
  }
  llvm::Value* magnitude(llvm::Value* x) { return CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x); }

  /// LLVM may otherwise choose an instruction that raises invalid for NaN, as in fmin(x, nan).
  llvm::Value* compare_quietly(llvm::CmpInst::Predicate relation, llvm::Value* a, llvm::Value* b) {
    function_.addFnAttr(llvm::Attribute::StrictFP);
    const auto compare = [&](llvm::Value* x, llvm::Value* y) {
      return CreateConstrainedFPCmp(llvm::Intrinsic::experimental_constrained_fcmp, relation, x, y,
                                    "", llvm::fp::ebIgnore);
    };
    if (lanes > 1) return compare(a, b);
    return CreateBitCast(compare(first_lane(a), first_lane(b)), block_type(ir::Type::Bool));
  }

  llvm::Value* first_lane(llvm::Value* vector) {
    return CreateExtractElement(vector, std::uint64_t{0});
  }
  llvm::Value* slice(llvm::Value* vector, unsigned first, unsigned count) {
    std::vector<int> mask(count);
    for (unsigned i = 0; i < count; ++i) mask[i] = static_cast<int>(first + i);
    return CreateShuffleVector(vector, mask);
  }

  /// Its length is a power of two: the parts, and then undefined lanes.
  llvm::Value* join(std::vector<llvm::Value*> parts) {
    while (parts.size() > 1) {
      if (parts.size() % 2 != 0) parts.push_back(llvm::PoisonValue::get(parts[0]->getType()));
      const unsigned count = lanes_of(parts[0]);
      std::vector<int> mask(2 * std::size_t{count});
      for (unsigned i = 0; i < 2 * count; ++i) mask[i] = static_cast<int>(i);
      for (std::size_t i = 0; i < parts.size() / 2; ++i) {
        parts[i] = CreateShuffleVector(parts[2 * i], parts[2 * i + 1], mask);
      }
      parts.resize(parts.size() / 2);
    }
    return parts.front();
  }

  llvm::BasicBlock* new_block(const char* name) {
    return llvm::BasicBlock::Create(getContext(), name, &function_);
  }

  llvm::AllocaInst* stack_slot(llvm::Type* type) {
    llvm::IRBuilder<> entry(&function_.getEntryBlock(), function_.getEntryBlock().begin());
    llvm::AllocaInst* slot = entry.CreateAlloca(type);
    slot->setAlignment(native_alignment());
    return slot;
  }
  [[nodiscard]] llvm::Align native_alignment() const {
    return llvm::Align(spec.target.vector_bytes);
  }

  /// A mask is a vector of bits, or of integers that are all ones or zeros.
  llvm::Value* lane_bits(llvm::Value* mask) {
    const unsigned width = native_lanes(mask->getType());
    llvm::Value* all = nullptr;
    for (unsigned first = 0; first < lanes; first += width) {
      llvm::Value* bits = CreateZExt(signs_of(slice(mask, first, width)), getInt64Ty());
      all = first == 0 ? bits : CreateOr(all, CreateShl(bits, first));
    }
    return all;
  }

  /// `usual`, or what `mend` builds if any lane of `mask` is set, which is rare.
  template <class Mend>
  llvm::Value* if_any(llvm::Value* mask, llvm::Value* usual, const Mend& mend) {
    return rarely(any(mask, native_lanes(usual->getType())), usual, mend);
  }

  /// The same for one condition.
  template <class Mend>
  llvm::Value* rarely(llvm::Value* condition, llvm::Value* usual, const Mend& mend) {
    llvm::BasicBlock* before = GetInsertBlock();
    llvm::BasicBlock* rare = new_block("rare");
    llvm::BasicBlock* after = new_block("usual");
    CreateCondBr(condition, rare, after,
                 llvm::MDBuilder(getContext()).createUnlikelyBranchWeights());
    SetInsertPoint(rare);
    llvm::Value* mended = mend();
    rare = GetInsertBlock();
    CreateBr(after);
    SetInsertPoint(after);
    llvm::PHINode* merged = CreatePHI(usual->getType(), 2);
    merged->addIncoming(usual, before);
    merged->addIncoming(mended, rare);
    return merged;
  }

  /// `a op b` of integers or truths. Left to itself, LLVM would pack the truths of several vectors
  /// into bytes for this, and then unpack them.
  llvm::Value* bitwise(llvm::Instruction::BinaryOps op, llvm::Value* a, llvm::Value* b) {
    const unsigned width = native_lanes(spec.has_singles ? getFloatTy() : getDoubleTy());
    if (!has_wide_masks(a, width)) return CreateBinOp(op, a, b);
    return CreateIsNeg(CreateBinOp(op, widened(a, width), widened(b, width)));
  }

  /// Combining native vectors first spares LLVM from packing the whole mask.
  llvm::Value* any(llvm::Value* mask, unsigned width) {
    if (has_wide_masks(mask, width)) mask = widened(mask, width);
    llvm::Value* combined = slice(mask, 0, width);
    for (unsigned first = width; first < lanes; first += width) {
      combined = CreateOr(combined, slice(mask, first, width));
    }
    return CreateIsNotNull(signs_of(combined));
  }

  llvm::Value* any(llvm::Value* mask) {
    return any(mask, native_lanes(spec.has_singles ? getFloatTy() : getDoubleTy()));
  }

  const KernelSpec& spec;
  bool is_in_rare_loop = false;  ///< There, short code matters more than quick code.
  /// Whether all lanes are one point, under the host's traps. Only what it needs is then computed.
  bool is_one_point = false;
  /// The node whose routine is being emitted. The module of a rare routine has none.
  const ir::Node* call_under_way = nullptr;
  /// Emits the lanes that hold points. It is empty in a routine's own function, which is given
  /// them.
  std::function<llvm::Value*()> true_lanes;
  unsigned lanes;
  llvm::Value* native_frame = nullptr;  ///< The stack that all calls of native functions share.

 private:
  /// Whether they are truths that span several vectors of `width`, on a CPU without mask registers.
  [[nodiscard]] bool has_wide_masks(const llvm::Value* values, unsigned width) const {
    return values->getType()->getScalarSizeInBits() == 1 && lanes_of(values) > width &&
           spec.target.vector_bytes < 64;
  }

  /// Integers whose signs are the truths.
  llvm::Value* widened(llvm::Value* truths, unsigned width) {
    llvm::Type* type = truths->getType()->getWithNewBitWidth(
        8 * static_cast<unsigned>(spec.target.vector_bytes) / width);
    const auto* test = llvm::dyn_cast<llvm::ICmpInst>(truths);
    const bool tests_sign = test != nullptr && test->getPredicate() == llvm::CmpInst::ICMP_SLT &&
                            test->getOperand(1) == llvm::Constant::getNullValue(type);
    return tests_sign ? test->getOperand(0) : CreateSExt(truths, type);
  }

  llvm::Value* signs_of(llvm::Value* mask) {
    const bool is_wide = mask->getType()->getScalarSizeInBits() > 1;
    return CreateBitCast(is_wide ? CreateIsNeg(mask) : mask, getIntNTy(lanes_of(mask)));
  }

  llvm::Function& function_;
};

/// A counted loop of generated code, with its loop-carried values. It runs at least once.
class Loop {
 public:
  Loop(VectorBuilder& builder, const char* name, llvm::Value* first)
      : b_(builder), before_(builder.GetInsertBlock()), head_(builder.new_block(name)) {
    b_.CreateBr(head_);
    b_.SetInsertPoint(head_);
    counter = carry(first);
  }

  /// Its value at the start of an iteration. Call it before anything is emitted into the loop.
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
