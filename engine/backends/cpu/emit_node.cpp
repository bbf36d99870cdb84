#include "engine/backends/cpu/emit_node.hpp"

#include <stdexcept>

#include "engine/backends/cpu/emit_math.hpp"

namespace gridjit::cpu {
namespace {

using ir::Op;
using llvm::Value;

Value* emit_constant(VectorBuilder& b, const ir::Node& node) {
  llvm::Type* type = b.block_type(node.type);
  llvm::Type* bits = b.block_of(b.getIntNTy(type->getScalarSizeInBits()));
  return b.CreateBitCast(llvm::ConstantInt::get(bits, node.payload), type);
}

Value* emit_conversion(VectorBuilder& b, Value* value, ir::Type to) {
  llvm::Type* from = value->getType();
  llvm::Type* type = b.block_type(to);
  if (from->isFPOrFPVectorTy()) {
    if (ir::is_real(to)) return b.CreateFPCast(value, type);
    return b.CreateIntrinsic(llvm::Intrinsic::fptosi_sat, {type, from}, {value});
  }
  if (!ir::is_real(to)) return b.CreateZExt(value, type);
  if (from->getScalarSizeInBits() > 1) return b.CreateSIToFP(value, type);
  return b.CreateSelect(value, llvm::ConstantFP::get(type, 1), llvm::ConstantFP::get(type, 0));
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

Value* emit_node(VectorBuilder& b, const ir::Node& node, llvm::ArrayRef<Value*> in) {
  if (node.op == Op::Constant) return emit_constant(b, node);
  Value* x = in.front();
  Value* y = in.back();
  const bool real = x->getType()->isFPOrFPVectorTy();
  const llvm::IRBuilderBase::FastMathFlagGuard guard(b);
  b.getFastMathFlags().setAllowContract(b.blueprint.step.may_fuse && node.op != Op::Call);
  switch (node.op) {
    case Op::Convert: return emit_conversion(b, x, node.type);
    case Op::ToUnsigned:
      return b.CreateIntrinsic(llvm::Intrinsic::fptoui_sat, {b.block_type(node.type), x->getType()},
                               {x});
    case Op::Negate: return real ? b.CreateFNeg(x) : b.CreateNeg(x);
    case Op::Add: return real ? b.CreateFAdd(x, y) : b.CreateAdd(x, y);
    case Op::Subtract: return real ? b.CreateFSub(x, y) : b.CreateSub(x, y);
    case Op::Multiply: return real ? b.CreateFMul(x, y) : b.CreateMul(x, y);
    case Op::Divide: return b.CreateFDiv(x, y);
    case Op::FloorDivide:
    case Op::Modulo: return emit_floored_division(b, node.op, x, y);
    case Op::Less: return real ? b.CreateFCmpOLT(x, y) : b.CreateICmpSLT(x, y);
    case Op::LessEqual: return real ? b.CreateFCmpOLE(x, y) : b.CreateICmpSLE(x, y);
    case Op::Equal: return real ? b.CreateFCmpOEQ(x, y) : b.CreateICmpEQ(x, y);
    case Op::NotEqual: return real ? b.CreateFCmpUNE(x, y) : b.CreateICmpNE(x, y);
    case Op::And: return b.CreateAnd(x, y);
    case Op::Or: return b.CreateOr(x, y);
    case Op::Xor: return b.CreateXor(x, y);
    case Op::ShiftRight: return b.CreateLShr(x, y);
    case Op::Select: return b.CreateSelect(in[0], in[1], in[2]);
    case Op::Call: return emit_call(b, ir::callee(node), in);
    default: throw std::logic_error("gridjit: this node is an input of its stage");
  }
}

}  // namespace gridjit::cpu
