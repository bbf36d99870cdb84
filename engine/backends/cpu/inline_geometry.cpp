// The part of InlineMath for angles and lengths.
#include <numbers>

#include "engine/backends/cpu/inline_math.hpp"

namespace gridjit::cpu {

using llvm::Value;

Value* InlineMath::sine(bool is_cosine) {
  Value* shifted = b_.fma(x_, real(2 / std::numbers::pi), real(format_.shifter()));
  Value* r = reduce(x_, b_.CreateFSub(shifted, real(format_.shifter())), format_.half_pi);
  Value* z = b_.CreateFMul(r, r);
  // Adding 0 turns a product of -0 into +0, which lets sin(-0) keep its sign.
  Value* sin = b_.fma(r, b_.fma(z, polynomial(format_.sin, z), real(0)), r);
  Value* cos = b_.fma(z, polynomial(format_.cos, z), real(1));

  Value* quadrant = bits(shifted);
  if (is_cosine) quadrant = b_.CreateAdd(quadrant, llvm::ConstantInt::get(quadrant->getType(), 1));
  Value* is_odd = b_.CreateIsNotNull(b_.CreateAnd(quadrant, 1));
  Value* sign = b_.CreateAnd(b_.CreateShl(quadrant, format_.bits - 2), bits(real(-0.0)));
  Value* result = from_bits(b_.CreateXor(bits(b_.CreateSelect(is_odd, cos, sin)), sign));
  return mend(result, [&] { return is_beyond(x_, format_.trig_limit); });
}

/// A number of eighths of a turn, plus atan(t) with t at most 1/2.
Value* InlineMath::angle(Value* y, Value* x) {
  Value* across = b_.magnitude(x);
  Value* up = b_.magnitude(y);
  Value* is_steep = b_.CreateFCmpOGT(up, across);
  Value* less = b_.CreateSelect(is_steep, across, up);
  Value* more = b_.CreateSelect(is_steep, up, across);
  Value* is_diagonal = b_.CreateFCmpOGT(add(less, less), more);
  Value* divisor = b_.CreateSelect(is_diagonal, add(less, more), more);
  // For a 1 in place of the 2, LLVM would divide 0 by 0 first and choose afterwards.
  Value* t = b_.CreateFDiv(b_.CreateSelect(is_diagonal, subtract(less, more), less),
                           b_.CreateSelect(b_.CreateFCmpOEQ(more, real(0)), real(2), divisor));
  Value* eighths = b_.CreateSelect(is_diagonal, real(1), real(0));
  const auto mirror = [&](Value* is_mirrored, double about) {
    eighths = b_.CreateSelect(is_mirrored, subtract(real(2 * about), eighths), eighths);
    t = b_.CreateSelect(is_mirrored, b_.CreateFNeg(t), t);
  };
  mirror(is_steep, 1);
  mirror(b_.CreateIsNeg(bits(x)), 2);
  Value* z = times(t, t);
  Value* rest = b_.fma(times(t, z), polynomial(format_.atan, z),
                       times(eighths, real(format_.half_pi[1] / 2)));
  Value* size = b_.fma(eighths, real(format_.half_pi[0] / 2), add(t, rest));
  return mend(with_sign_of(size, y),
              [&] { return b_.CreateFCmpUGT(add(across, up), real(format_.greatest)); });
}

/// Where the divider is slow, Newton's method is quicker, and leaves it free for a division. The
/// true root lies between two last steps, so if they round alike, that is the instruction's result.
Value* InlineMath::square_root(Value* value) {
  const auto by_instruction = [&] { return b_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, value); };
  if (format_.bits == 32 || b_.blueprint.root_estimator.empty()) return by_instruction();
  const unsigned width = b_.native_lanes(value->getType());
  std::vector<Value*> parts;
  for (unsigned first = 0; first < b_.lanes; first += width) {
    Value* part = b_.slice(value, first, width);
    parts.push_back(
        b_.CreateIntrinsic(llvm::Function::lookupIntrinsicID(b_.blueprint.root_estimator), {},
                           {part, part, b_.getInt8(0xFF)}));
  }
  Value* estimate = b_.join(parts);
  Value* root = times(value, estimate);
  Value* half = times(estimate, real(0.5));
  Value* error = b_.fma(b_.CreateFNeg(root), half, real(0.5));
  root = b_.fma(root, error, root);
  half = b_.fma(half, error, half);  // 1 / (2 sqrt), to 26 bits.
  const auto residual = [&] { return b_.fma(b_.CreateFNeg(root), root, value); };
  root = b_.fma(residual(), half, root);
  Value* step = times(residual(), half);
  Value* result = b_.fma(step, real(1 - 0x1p-20), root);
  // Below this, the residual could underflow.
  Value* is_unsure = b_.CreateOr(b_.CreateFCmpUNE(result, b_.fma(step, real(1 + 0x1p-20), root)),
                                 b_.CreateFCmpULT(value, real(0x1p-900)));
  return b_.if_any(is_unsure, result, by_instruction);
}

Value* InlineMath::hypot() {
  Value* squares = b_.fma(x_, x_, times(y_, y_));
  return mend(square_root(squares), [&] {
    // There a square may have lost bits by underflow.
    Value* is_small = b_.CreateFCmpOLT(
        squares, real(std::ldexp(format_.least_normal, static_cast<int>(format_.bits))));
    Value* is_nonzero = b_.CreateIsNotNull(b_.CreateShl(b_.CreateOr(bits(x_), bits(y_)), 1));
    return b_.CreateOr(b_.CreateAnd(is_small, is_nonzero),
                       b_.CreateFCmpUGT(squares, real(format_.greatest)));
  });
}

}  // namespace gridjit::cpu
