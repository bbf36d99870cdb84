#include "engine/backends/cpu/emit_operation.hpp"

#include <bit>
#include <stdexcept>
#include <string>

#include <fmt/core.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

#include "engine/backends/cpu/emit_fold.hpp"
#include "engine/backends/cpu/stage_abi.hpp"
#include "runtime/host_memory.hpp"

namespace gridjit::cpu {
namespace {

using ir::Op;
using llvm::Value;

Value* emit_constant(VectorBuilder& b, const ir::Node& node) {
  llvm::Type* type = b.block_type(node.type);
  llvm::Type* bits = b.block_of(b.getIntNTy(type->getScalarSizeInBits()));
  return b.CreateBitCast(llvm::ConstantInt::get(bits, node.payload), type);
}

/// For AArch64, LLVM 19 takes integers to singles by way of doubles, which rounds twice. So the
/// bits that a double would drop are first gathered into the lowest one that it keeps.
Value* emit_rounded_to_odd(VectorBuilder& b, Value* value) {
  const auto whole = [&](std::uint64_t constant) {
    return llvm::ConstantInt::get(value->getType(), constant);
  };
  constexpr std::uint64_t kDropped = 0x7FF;
  Value* sticky = b.CreateAdd(b.CreateAnd(value, kDropped), whole(kDropped));
  Value* fits = b.CreateICmpULT(b.CreateAdd(value, whole(1ULL << 53U)), whole(1ULL << 54U));
  return b.CreateSelect(fits, value, b.CreateAnd(b.CreateOr(value, sticky), ~kDropped));
}

/// Before AVX-512, vectors convert only integers of 32 bits. A wider one becomes two doubles, by
/// setting the bits of their fractions, whose sum rounds once.
Value* emit_integer_to_real(VectorBuilder& b, Value* value, llvm::Type* type) {
  if (b.spec.target.has_saturating_conversions) {
    const bool is_single = type->getScalarType()->isFloatTy();
    return b.CreateSIToFP(is_single ? emit_rounded_to_odd(b, value) : value, type);
  }
  if (b.lanes == 1 || b.spec.target.vector_bytes == 64) return b.CreateSIToFP(value, type);
  if (llvm::ComputeMaxSignificantBits(value, b.module().getDataLayout()) <= 32) {
    llvm::Type* narrow = b.block_of(b.getInt32Ty());
    auto* widened = llvm::dyn_cast<llvm::CastInst>(value);
    const bool extends = llvm::isa<llvm::SExtInst, llvm::ZExtInst>(value);
    return b.CreateSIToFP(
        extends ? b.CreateIntCast(widened->getOperand(0), narrow, llvm::isa<llvm::SExtInst>(value))
                : b.CreateTrunc(value, narrow),
        type);
  }
  if (type->getScalarType()->isFloatTy()) return b.CreateSIToFP(value, type);
  Value* low = b.CreateOr(b.CreateAnd(value, 0xFFFFFFFF), std::bit_cast<std::uint64_t>(0x1p52));
  Value* high = b.CreateXor(b.CreateLShr(value, 32), std::bit_cast<std::uint64_t>(0x1p84 + 0x1p63));
  return b.CreateFAdd(b.CreateFSub(b.CreateBitCast(high, type),
                                   llvm::ConstantFP::get(type, 0x1p84 + 0x1p63 + 0x1p52)),
                      b.CreateBitCast(low, type));
}

/// LLVM would saturate each lane by itself. AVX2 has no conversion of 64 bits either, so there each
/// half is added to a power of two, which leaves it in the low bits of the fraction.
Value* emit_real_to_integer(VectorBuilder& b, Value* value, llvm::Type* type) {
  if (b.lanes == 1 || b.spec.target.vector_bytes < 32 || b.spec.target.has_saturating_conversions)
    return b.CreateIntrinsic(llvm::Intrinsic::fptosi_sat, {type, value->getType()}, {value});
  Value* x = b.CreateFPCast(value, b.block_type(ir::Type::F64));
  const auto real = [&](double constant) { return VectorBuilder::real_like(x, constant); };
  const auto whole = [&](std::int64_t constant) {
    return llvm::ConstantInt::getSigned(type, constant);
  };
  Value* converted = nullptr;
  if (b.spec.target.vector_bytes == 64) {
    converted = b.CreateFPToSI(x, type);
  } else {
    const auto low_bits = [&](Value* part) {
      return b.CreateBitCast(b.CreateFAdd(part, real(0x1.8p52)), type);
    };
    Value* truncated = b.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, x);
    Value* high =
        b.CreateUnaryIntrinsic(llvm::Intrinsic::floor, b.CreateFMul(truncated, real(0x1p-32)));
    Value* low = b.CreateFSub(truncated, b.CreateFMul(high, real(0x1p32)));
    converted =
        b.CreateAdd(b.CreateShl(low_bits(high), 32), b.CreateAnd(low_bits(low), 0xFFFFFFFF));
  }
  Value* beyond =
      b.CreateSelect(b.CreateFCmpOGT(x, real(0)), whole(INT64_MAX),
                     b.CreateSelect(b.CreateFCmpOLT(x, real(0)), whole(INT64_MIN), whole(0)));
  return b.CreateSelect(b.CreateFCmpOLT(b.magnitude(x), real(0x1p63)), converted, beyond);
}

Value* emit_conversion(VectorBuilder& b, Value* value, ir::Type to) {
  llvm::Type* from = value->getType();
  llvm::Type* type = b.block_type(to);
  if (from->isFPOrFPVectorTy()) {
    if (ir::is_real(to)) return b.CreateFPCast(value, type);
    return emit_real_to_integer(b, value, type);
  }
  if (!ir::is_real(to)) return b.CreateZExt(value, type);
  if (from->getScalarSizeInBits() > 1) return emit_integer_to_real(b, value, type);
  return b.CreateSelect(value, llvm::ConstantFP::get(type, 1), llvm::ConstantFP::get(type, 0));
}

/// The graph compares unsigned numbers with their sign bits flipped, which an instruction does.
Value* emit_integer_less(VectorBuilder& b, Value* x, Value* y) {
  using namespace llvm::PatternMatch;
  Value* unflipped = nullptr;
  if (!match(x, m_Xor(m_Value(unflipped), m_SignMask()))) return b.CreateICmpSLT(x, y);
  return b.CreateICmpULT(unflipped, b.CreateXor(y, std::uint64_t{1} << 63U));
}

/// For AVX-512, LLVM 19 moves a division into a divisor's choice of 1 or 0. If it then finds that
/// the dividend is 0, it gives 0 for 0/0. The fence hides the choice, and is no instruction.
Value* emit_division(VectorBuilder& b, Value* x, Value* y) {
  const bool may_be_choice = llvm::isa<llvm::SelectInst, llvm::CastInst>(y);
  return b.CreateFDiv(x, may_be_choice ? b.CreateArithmeticFence(y, y->getType()) : y);
}

/// The instruction traps on a divisor of 0, and of -1 with the lowest integer.
Value* emit_floored_division(VectorBuilder& b, Op op, Value* x, Value* y) {
  const auto whole = [&](std::int64_t value) {
    return llvm::ConstantInt::getSigned(x->getType(), value);
  };
  Value* is_trivial = b.CreateICmpULE(b.CreateAdd(y, whole(1)), whole(1));
  Value* divisor = b.CreateSelect(is_trivial, whole(1), y);
  Value* quotient = b.CreateSDiv(x, divisor);
  Value* rest = b.CreateSub(x, b.CreateMul(quotient, divisor));
  Value* rounded_up =
      b.CreateAnd(b.CreateIsNotNull(rest), b.CreateIsNeg(b.CreateXor(rest, divisor)));
  if (op == Op::Modulo) return b.CreateSelect(rounded_up, b.CreateAdd(rest, divisor), rest);
  return b.CreateSelect(is_trivial, b.CreateMul(x, y),
                        b.CreateAdd(quotient, b.CreateSExt(rounded_up, x->getType())));
}

}  // namespace

Value* emit_operation(VectorBuilder& b, const ir::Node& node, llvm::ArrayRef<Value*> in) {
  if (node.op == Op::Constant) return emit_constant(b, node);
  Value* x = in.front();
  Value* y = in.back();
  const bool real = x->getType()->isFPOrFPVectorTy();
  const llvm::IRBuilderBase::FastMathFlagGuard guard(b);
  b.getFastMathFlags().setAllowContract(b.spec.step.allows_fma);
  switch (node.op) {
    case Op::Convert: return emit_conversion(b, x, node.type);
    case Op::ToUnsigned:
      return b.CreateIntrinsic(llvm::Intrinsic::fptoui_sat, {b.block_type(node.type), x->getType()},
                               {x});
    case Op::Negate: return real ? b.CreateFNeg(x) : b.CreateNeg(x);
    case Op::Add:
      if (real && node.payload == ir::kMayFuse) return emit_fused_sum(b, x, y);
      return real ? b.CreateFAdd(x, y) : b.CreateAdd(x, y);
    case Op::Subtract: return real ? b.CreateFSub(x, y) : b.CreateSub(x, y);
    case Op::Multiply: return real ? b.CreateFMul(x, y) : b.CreateMul(x, y);
    case Op::Divide: return emit_division(b, x, y);
    case Op::FloorDivide:
    case Op::Modulo: return emit_floored_division(b, node.op, x, y);
    case Op::Less: return real ? b.CreateFCmpOLT(x, y) : emit_integer_less(b, x, y);
    case Op::LessEqual: return real ? b.CreateFCmpOLE(x, y) : b.CreateICmpSLE(x, y);
    case Op::Equal: return real ? b.CreateFCmpOEQ(x, y) : b.CreateICmpEQ(x, y);
    case Op::NotEqual: return real ? b.CreateFCmpUNE(x, y) : b.CreateICmpNE(x, y);
    case Op::And: return b.bitwise(llvm::Instruction::And, x, y);
    // LLVM repeats a bare comparison in each block that uses it, but packs any other mask.
    case Op::Or: return x == y ? x : b.bitwise(llvm::Instruction::Or, x, y);
    case Op::Xor: return b.CreateXor(x, y);
    case Op::ShiftRight: return b.CreateLShr(x, y);
    case Op::Select: return b.CreateSelect(in[0], in[1], in[2]);
    default: throw std::logic_error("gridjit: this node is an input of its stage");
  }
}

Value* emit_native(VectorBuilder& b, const ir::Node& node, Value* mask,
                   llvm::ArrayRef<Value*> arguments) {
  llvm::Type* block = b.block_type(ir::Type::F64);
  llvm::Type* pointer = b.getPtrTy();
  Value* entry = b.module().getOrInsertGlobal(host_symbol(b.spec.natives.number_of(node)), pointer);
  Value* zeros = llvm::Constant::getNullValue(block);
  if (b.native_frame == nullptr)
    b.native_frame = b.stack_slot(llvm::ArrayType::get(block, ir::kMostOperands));
  Value* given = b.CreateConstGEP1_64(block, b.native_frame, 1);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    b.CreateAlignedStore(arguments[i], b.CreateConstGEP1_64(block, given, i), llvm::Align(8));
  if (b.lanes == 1) {
    return b.if_any(mask, zeros, [&] {
      Value* data = b.CreateLoad(pointer, b.CreateConstGEP1_64(pointer, entry, 1));
      llvm::FunctionType* type =
          llvm::FunctionType::get(b.getDoubleTy(), {pointer, pointer}, false);
      return b.CreateBitCast(b.CreateCall(type, b.CreateLoad(pointer, entry), {data, given}),
                             block);
    });
  }
  b.CreateAlignedStore(zeros, b.native_frame, llvm::Align(8));
  const llvm::FunctionCallee helper =
      b.module().getOrInsertFunction(kCallLanes, b.getVoidTy(), pointer, b.getInt32Ty(),
                                     b.getInt32Ty(), b.getInt64Ty(), pointer, pointer);
  b.CreateCall(helper, {entry, b.getInt32(static_cast<std::uint32_t>(arguments.size())),
                        b.getInt32(b.lanes), b.lane_bits(mask), given, b.native_frame});
  return b.CreateAlignedLoad(block, b.native_frame, llvm::Align(8));
}

llvm::Type* elements_of(VectorBuilder& b, DType dtype, unsigned count) {
  const ir::Type type = ir::type_of(dtype);
  llvm::Type* part = ir::is_real(type) ? b.scalar_type(type)
                                       : b.getIntNTy(8 * static_cast<unsigned>(dtype_size(dtype)));
  return llvm::FixedVectorType::get(part, count * static_cast<unsigned>(ir::parts_of(dtype)));
}

Value* emit_stored(VectorBuilder& b, Value* value, std::size_t bytes) {
  if (value->getType()->isFPOrFPVectorTy()) return value;
  return b.CreateZExtOrTrunc(value, b.block_of(b.getIntNTy(8 * static_cast<unsigned>(bytes))));
}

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

}  // namespace gridjit::cpu
