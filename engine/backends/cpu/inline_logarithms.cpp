// The part of InlineMath that rests on log.
#include <numbers>

#include "engine/backends/cpu/inline_math.hpp"

namespace gridjit::cpu {

using llvm::Value;

InlineMath::Significand InlineMath::split_significand(Value* value) {
  Value* low = bits(real(std::numbers::sqrt2 / 2));
  Value* moved = b_.CreateAdd(bits(value), b_.CreateSub(bits(real(1)), low));
  Value* exponent = b_.CreateLShr(moved, format_.fraction_bits);
  Value* fraction = b_.CreateAnd(moved, (std::uint64_t{1} << format_.fraction_bits) - 1);
  return {subtract(from_bits(b_.CreateOr(exponent, bits(real(format_.shifter())))),
                   real(format_.shifter() + format_.exponent_bias)),
          subtract(from_bits(b_.CreateAdd(fraction, low)), real(1))};
}

/// Negative, zero, subnormal, infinite or NaN.
Value* InlineMath::is_abnormal(Value* value) {
  Value* least = bits(real(format_.least_normal));
  return b_.CreateICmpUGT(b_.CreateSub(bits(value), least),
                          b_.CreateSub(bits(real(format_.greatest)), least));
}

Value* InlineMath::logarithm(bool is_binary) {
  const auto [k, f] = split_significand(x_);
  Value* s = b_.CreateFDiv(f, add(f, real(2)));
  Value* z = times(s, s);
  // 2s = f - s f, so the rounding of s affects only a small correction to the exact f.
  Value* slope = b_.fma(z, polynomial(format_.log, z), b_.CreateFNeg(f));
  Value* result = nullptr;
  if (is_binary) {
    Value* high = real(format_.log2_of_e[0]);
    result = add(
        k, b_.fma(f, high, b_.fma(times(s, slope), high, times(f, real(format_.log2_of_e[1])))));
  } else {
    result =
        b_.fma(k, real(format_.log2[0]), add(f, b_.fma(s, slope, times(k, real(format_.log2[1])))));
  }
  // Half of where(x > 0, log(x), 0) is negative, so that case stays in vectors.
  return b_.if_any(is_abnormal(x_), result, [&] {
    const auto is_negative = [&] { return b_.CreateFCmpOLT(x_, real(0)); };
    return mend(b_.CreateSelect(is_negative(), real(std::nan("")), result),
                [&] { return b_.CreateXor(is_abnormal(x_), is_negative()); });
  });
}

/// With ten more bits, which pow multiplies away: k log(2) + 2s + s^3 (2/3 + s^2 p(s^2)).
InlineMath::Pair InlineMath::fine_log(Value* value) {
  // The first is the larger, or 0.
  const auto sum_of = [&](Value* a, Value* b) {
    Value* sum = add(a, b);
    return Pair{sum, add(subtract(a, sum), b)};
  };
  const auto [k, f] = split_significand(value);
  const Pair divisor = sum_of(real(2), f);
  Value* reciprocal = b_.CreateFDiv(real(1), divisor.high);
  Value* s = times(f, reciprocal);
  Value* minus_s = b_.CreateFNeg(s);
  Value* s_low = times(b_.fma(minus_s, divisor.low, b_.fma(minus_s, divisor.high, f)), reciprocal);

  Value* z = times(s, s);
  Value* cube = times(s, z);
  Value* cube_low = b_.fma(s, lost(s, s, z), lost(s, z, cube));
  const Pair weight = sum_of(real(format_.two_thirds[0]), b_.fma(z, polynomial(format_.fine_log, z),
                                                                 real(format_.two_thirds[1])));
  Value* series = times(cube, weight.high);
  Value* low =
      b_.fma(cube_low, weight.high, b_.fma(cube, weight.low, lost(cube, weight.high, series)));
  // The derivative by s is 2 (1 + z + z^2 + ...).
  low = b_.fma(s_low, b_.fma(b_.fma(z, z, z), real(2), real(2)), low);

  const Pair leading = sum_of(times(k, real(format_.short_log2[0])), add(s, s));
  const Pair total = sum_of(leading.high, series);
  return {total.high,
          b_.fma(k, real(format_.short_log2[1]), add(add(leading.low, total.low), low))};
}

/// It rounds once at the end, so that a power which is a number of the format comes out exact.
Value* InlineMath::pow() {
  const Pair log = fine_log(b_.magnitude(x_));
  Value* exponent = times(y_, log.high);
  Value* shifted = b_.fma(exponent, real(std::numbers::log2e), real(format_.shifter()));
  Value* n = subtract(shifted, real(format_.shifter()));
  Value* high = b_.fma(n, real(-format_.short_log2[0]), exponent);
  Value* low =
      b_.fma(n, real(-format_.short_log2[1]), b_.fma(y_, log.low, lost(y_, log.high, exponent)));
  Value* r = add(high, low);
  Value* result = scaled(
      add(real(1), add(high, b_.fma(times(r, r), polynomial(format_.expm1, r), low))), shifted);
  return b_.if_any(b_.CreateOr(is_abnormal(x_), is_beyond(exponent, format_.exp_limit)), result,
                   [&] { return mend_power(result, exponent); });
}

/// Negative bases, a base of 0 and underflow fill whole regions of grids, so they stay in vectors.
Value* InlineMath::mend_power(Value* result, Value* exponent) {
  const auto is_whole = [&](Value* value) {
    return b_.CreateFCmpOEQ(value, b_.CreateUnaryIntrinsic(llvm::Intrinsic::rint, value));
  };
  Value* is_special = is_abnormal(b_.magnitude(x_));
  Value* is_zero = b_.CreateSelect(
      is_special, b_.CreateAnd(b_.CreateFCmpOEQ(x_, real(0)), b_.CreateFCmpOGT(y_, real(0))),
      b_.CreateFCmpOLT(exponent, real(format_.exp_underflow)));
  result = b_.CreateSelect(is_zero, real(0), result);
  Value* is_odd = b_.CreateAnd(is_whole(y_), b_.CreateNot(is_whole(times(y_, real(0.5)))));
  result = b_.CreateSelect(is_odd, with_sign_of(result, x_), result);
  result = b_.CreateSelect(b_.CreateAnd(b_.CreateFCmpOLT(x_, real(0)), b_.CreateNot(is_whole(y_))),
                           real(std::nan("")), result);
  Value* is_rare = b_.CreateAnd(b_.CreateOr(is_special, is_beyond(exponent, format_.exp_limit)),
                                b_.CreateNot(is_zero));
  return mend(result, [&] { return is_rare; });
}

}  // namespace gridjit::cpu
