#include "engine/backends/cpu/emit_exact.hpp"

#include <array>
#include <stdexcept>

namespace gridjit::cpu {
namespace {

using llvm::Value;

Value* compare_reals(VectorBuilder& b, llvm::CmpInst::Predicate relation, Value* x, Value* y) {
  return b.is_one_point ? b.compare_quietly(relation, x, y) : b.CreateFCmp(relation, x, y);
}

/// Dekker's product and Knuth's sum give the errors of x*y + z exactly, and those are added last.
/// So it is exact where the product cancels, and otherwise rounds wrongly only next to a tie.
Value* emulate_fma(VectorBuilder& b, Value* x, Value* y, Value* z) {
  llvm::Type* type = x->getType();
  if (type->getScalarType()->isFloatTy()) {
    const auto wide = [&](Value* v) { return b.CreateFPExt(v, b.block_type(ir::Type::F64)); };
    return b.CreateFPTrunc(b.CreateFAdd(b.CreateFMul(wide(x), wide(y)), wide(z)), type);
  }
  // Halves of 26 bits. Unlike Veltkamp's product, rounding the bits takes large values too.
  const auto halves = [&](Value* value) {
    llvm::Type* integers = b.block_type(ir::Type::Int);
    Value* bits =
        b.CreateAdd(b.CreateBitCast(value, integers), llvm::ConstantInt::get(integers, 1U << 26U));
    Value* high = b.CreateBitCast(b.CreateAnd(bits, ~std::uint64_t{0} << 27U), type);
    return std::array{high, b.CreateFSub(value, high)};
  };
  Value* product = b.CreateFMul(x, y);
  Value* sum = b.CreateFAdd(product, z);
  const std::array second = halves(y);
  Value* lost = b.CreateFNeg(product);
  for (Value* u : halves(x)) {
    for (Value* v : second) lost = b.CreateFAdd(lost, b.CreateFMul(u, v));
  }
  Value* taken = b.CreateFSub(sum, product);
  lost = b.CreateFAdd(
      lost, b.CreateFAdd(b.CreateFSub(product, b.CreateFSub(sum, taken)), b.CreateFSub(z, taken)));
  // This keeps an infinity, and the sign of a zero.
  Value* matters =
      compare_reals(b, llvm::CmpInst::FCMP_ONE, lost, VectorBuilder::real_like(lost, 0));
  return b.CreateSelect(matters, b.CreateFAdd(sum, lost), sum);
}

/// Where the divider is slow, Newton's method is quicker, and leaves it free for a division. The
/// true root lies between two last steps, so if they round alike, that is the instruction's result.
Value* square_root(VectorBuilder& b, Value* value) {
  const auto by_instruction = [&] { return b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, value); };
  if (value->getType()->getScalarType()->isFloatTy() || b.spec.root_estimator.empty())
    return by_instruction();
  const auto real = [&](double number) { return VectorBuilder::real_like(value, number); };
  const unsigned width = b.native_lanes(value->getType());
  std::vector<Value*> parts;
  for (unsigned first = 0; first < b.lanes; first += width) {
    Value* part = b.slice(value, first, width);
    llvm::Type* type = part->getType();
    const llvm::FunctionCallee estimator =
        b.module().getOrInsertFunction(b.spec.root_estimator, type, type, type, b.getInt8Ty());
    parts.push_back(b.CreateCall(estimator, {part, part, b.getInt8(0xFF)}));
  }
  Value* estimate = b.join(parts);
  Value* root = b.CreateFMul(value, estimate);
  Value* half = b.CreateFMul(estimate, real(0.5));
  Value* error = b.fma(b.CreateFNeg(root), half, real(0.5));
  root = b.fma(root, error, root);
  half = b.fma(half, error, half);  // 1 / (2 sqrt), to 26 bits.
  const auto residual = [&] { return b.fma(b.CreateFNeg(root), root, value); };
  root = b.fma(residual(), half, root);
  Value* step = b.CreateFMul(residual(), half);
  Value* result = b.fma(step, real(1 - 0x1p-20), root);
  // Below this, the residual could underflow.
  Value* is_unsure = b.CreateOr(b.CreateFCmpUNE(result, b.fma(step, real(1 + 0x1p-20), root)),
                                b.CreateFCmpULT(value, real(0x1p-900)));
  return b.if_any(is_unsure, result, by_instruction);
}

}  // namespace

Value* emit_exact(VectorBuilder& b, maths::Op op, llvm::ArrayRef<Value*> in, llvm::Type* to) {
  using enum maths::Op;
  using llvm::CmpInst;
  Value* x = in.front();
  Value* y = in[in.size() / 2];
  const bool real = x->getType()->isFPOrFPVectorTy();
  const bool has_fma = b.spec.target.has_fma;
  switch (op) {
    case Negate: return real ? b.CreateFNeg(x) : b.CreateNeg(x);
    case Add: return real ? b.CreateFAdd(x, y) : b.CreateAdd(x, y);
    case Subtract: return real ? b.CreateFSub(x, y) : b.CreateSub(x, y);
    case Multiply: return b.CreateFMul(x, y);
    case Divide: return b.CreateFDiv(x, y);
    case Fma: return has_fma ? b.fma(x, y, in[2]) : emulate_fma(b, x, y, in[2]);
    case Mad: return has_fma ? b.fma(x, y, in[2]) : b.CreateFAdd(b.CreateFMul(x, y), in[2]);
    case Abs: return b.magnitude(x);
    case CopySign: return b.CreateBinaryIntrinsic(llvm::Intrinsic::copysign, x, y);
    case Sqrt: return square_root(b, x);
    case Floor: return b.CreateUnaryIntrinsic(llvm::Intrinsic::floor, x);
    case Ceil: return b.CreateUnaryIntrinsic(llvm::Intrinsic::ceil, x);
    case Trunc: return b.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, x);
    case Rint: return b.CreateUnaryIntrinsic(llvm::Intrinsic::rint, x);
    case Round: return b.CreateUnaryIntrinsic(llvm::Intrinsic::round, x);
    case Less: return real ? compare_reals(b, CmpInst::FCMP_OLT, x, y) : b.CreateICmpSLT(x, y);
    case LessEqual: return real ? compare_reals(b, CmpInst::FCMP_OLE, x, y) : b.CreateICmpSLE(x, y);
    case Equal: return real ? b.CreateFCmpOEQ(x, y) : b.CreateICmpEQ(x, y);
    case NotEqual: return real ? b.CreateFCmpUNE(x, y) : b.CreateICmpNE(x, y);
    case Below: return b.CreateICmpULT(x, y);
    case And: return b.CreateAnd(x, y);
    case Or: return b.CreateOr(x, y);
    case Xor: return b.CreateXor(x, y);
    case ShiftLeft: return b.CreateShl(x, y);
    case ShiftRight: return b.CreateLShr(x, y);
    case Select: return b.CreateSelect(x, y, in[2]);
    case Reinterpret: return b.CreateBitCast(x, b.block_of(to));
    case Convert: return b.CreateFPCast(x, b.block_of(to));
    default: throw std::logic_error("gridjit: this instruction has control flow or a table");
  }
}

}  // namespace gridjit::cpu
