// The part of InlineMath that rests on exp.
#include <numbers>

#include "engine/backends/cpu/inline_math.hpp"

namespace gridjit::cpu {

using llvm::Value;

InlineMath::Exponent InlineMath::split_exponent(Value* value) {
  Value* shifted = b_.fma(value, real(std::numbers::log2e), real(format_.shifter()));
  return {shifted, reduce(value, subtract(shifted, real(format_.shifter())), format_.log2)};
}

Value* InlineMath::scaled(Value* near_one, Value* shifted) {
  return from_bits(
      b_.CreateAdd(bits(near_one), b_.CreateShl(bits(shifted), format_.fraction_bits)));
}

Value* InlineMath::usual_exp(Exponent exponent) {
  Value* r = exponent.rest;
  return scaled(b_.fma(b_.fma(polynomial(format_.exp, r), r, real(1)), r, real(1)),
                exponent.shifted);
}

Value* InlineMath::usual_expm1(Value* value) {
  const auto [shifted, r] = split_exponent(value);
  Value* power = scaled(real(1), shifted);
  return b_.fma(power, b_.fma(times(r, r), polynomial(format_.expm1, r), r),
                subtract(power, real(1)));
}

Value* InlineMath::exp() {
  Value* result = usual_exp(split_exponent(x_));
  // Most of a narrow Gaussian underflows, so that case stays in vectors.
  return b_.if_any(is_beyond(x_, format_.exp_limit), result, [&] {
    const auto is_zero = [&] { return b_.CreateFCmpOLT(x_, real(format_.exp_underflow)); };
    return mend(b_.CreateSelect(is_zero(), real(0), result),
                [&] { return b_.CreateXor(is_beyond(x_, format_.exp_limit), is_zero()); });
  });
}

Value* InlineMath::exp2() {
  Value* shifted = add(x_, real(format_.shifter()));
  Value* fraction = subtract(x_, subtract(shifted, real(format_.shifter())));
  Value* rest = b_.fma(fraction, real(format_.log2[0]), times(fraction, real(format_.log2[1])));
  return mend(usual_exp({shifted, rest}), [&] { return is_beyond(x_, format_.exponent_bias - 3); });
}

Value* InlineMath::expm1() {
  Value* above = b_.CreateSelect(b_.CreateFCmpOGT(real(-40), x_), real(-40), x_);
  return mend(with_sign_of(usual_expm1(above), x_),
              [&] { return b_.CreateFCmpOGT(x_, real(format_.exp_limit)); });
}

Value* InlineMath::sinh() {
  Value* t = usual_expm1(b_.magnitude(x_));
  Value* size = times(add(t, b_.CreateFDiv(t, add(t, real(1)))), real(0.5));
  return mend(with_sign_of(size, x_), [&] { return is_beyond(x_, format_.exp_limit); });
}

Value* InlineMath::cosh() {
  Value* e = usual_exp(split_exponent(b_.magnitude(x_)));
  return mend(b_.fma(e, real(0.5), b_.CreateFDiv(real(0.5), e)),
              [&] { return is_beyond(x_, format_.exp_limit); });
}

Value* InlineMath::tanh() {
  Value* size = at_most(b_.magnitude(x_), 20);
  Value* t = usual_expm1(add(size, size));
  return with_sign_of(b_.CreateFDiv(t, add(t, real(2))), x_);
}

Value* InlineMath::erf() {
  Value* size = at_most(b_.magnitude(x_), format_.erf_limit);
  Value* near = b_.fma(size, polynomial(format_.erf, times(size, size)), size);
  Value* complement = usual_exp(split_exponent(polynomial(format_.erfc, subtract(size, real(1)))));
  return with_sign_of(
      b_.CreateSelect(b_.CreateFCmpOGT(size, real(1)), subtract(real(1), complement), near), x_);
}

}  // namespace gridjit::cpu
