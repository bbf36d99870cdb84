#include "engine/backends/cpu/inline_math.hpp"

#include <array>
#include <limits>
#include <numbers>
#include <stdexcept>

#include "engine/backends/cpu/math_coefficients.hpp"
#include "engine/backends/cpu/stage_abi.hpp"

namespace gridjit::cpu {
namespace {

template <class Real, class C>
constexpr Format format_of(double exp_limit, double exp_underflow, double trig_limit,
                           double erf_limit) {
  using Limits = std::numeric_limits<Real>;
  // clang-format off
  return {8 * sizeof(Real), Limits::digits - 1, Limits::max_exponent - 1, Limits::min(), Limits::max(),
          exp_limit, exp_underflow, trig_limit, erf_limit,
          C::kLog2, C::kHalfPi, C::kExp, C::kLog, C::kSin, C::kCos, C::kExpm1, C::kShortLog2,
          C::kLog2OfE, C::kTwoThirds, C::kFineLog, C::kAtan, C::kErf, C::kErfc};
  // clang-format on
}

constexpr Format kDouble = format_of<double, DoubleCoefficients>(707, -746, 1e9, 6);
constexpr Format kSingle = format_of<float, SingleCoefficients>(86, -104, 3e4, 4);

}  // namespace

using llvm::Value;

InlineMath::InlineMath(VectorBuilder& builder, const ir::Function& function,
                       llvm::ArrayRef<Value*> arguments)
    : b_(builder),
      function_(function),
      x_(arguments.front()),
      y_(arguments.back()),
      format_(x_->getType()->getScalarType()->isFloatTy() ? kSingle : kDouble) {}

Value* InlineMath::emit(std::string_view name) {
  if (name == "exp") return exp();
  if (name == "exp2") return exp2();
  if (name == "expm1") return expm1();
  if (name == "sinh") return sinh();
  if (name == "cosh") return cosh();
  if (name == "tanh") return tanh();
  if (name == "erf") return erf();
  if (name == "log" || name == "log2") return logarithm(name == "log2");
  if (name == "pow") return pow();
  if (name == "sin" || name == "cos") return sine(name == "cos");
  if (name == "atan" || name == "atan2") return angle(x_, name == "atan" ? real(1) : y_);
  if (name == "sqrt") return square_root(x_);
  if (name == "hypot") return hypot();
  throw std::logic_error("gridjit: this function has no inline form");
}

Value* InlineMath::emit_tame() {
  has_rare_lanes_ = function_.cpu.symbol == "hypot";  // Its squares may still underflow.
  return emit(function_.cpu.symbol);
}

Value* InlineMath::is_tame() {
  const std::string_view name = function_.cpu.symbol;
  // A sum of two squares is finite below this.
  double limit = std::ldexp(1, static_cast<int>(format_.exponent_bias) / 2);
  if (name == "sin" || name == "cos") limit = format_.trig_limit;
  if (name == "sinh" || name == "cosh" || name == "expm1") limit = format_.exp_limit;
  // Comparing reals would raise invalid for NaN.
  const auto is_within = [&](Value* value) {
    return b_.CreateICmpULT(b_.CreateShl(bits(value), 1), b_.CreateShl(bits(real(limit)), 1));
  };
  return y_ == x_ ? is_within(x_) : b_.CreateAnd(is_within(x_), is_within(y_));
}

Value* InlineMath::by_reference(Value* mask, Value* result) {
  const auto spill = [&](Value* value) {
    Value* slot = b_.stack_slot(value->getType());
    b_.CreateAlignedStore(value, slot, b_.native_alignment());
    return slot;
  };
  Value* x = spill(x_);
  Value* y = y_ != x_ ? spill(y_) : x;
  Value* results = spill(result);
  const llvm::FunctionCallee helper = b_.module().getOrInsertFunction(
      kComputeLanes, b_.getVoidTy(), b_.getInt32Ty(), b_.getInt32Ty(), b_.getInt64Ty(),
      b_.getPtrTy(), b_.getPtrTy(), b_.getPtrTy());
  b_.CreateCall(helper,
                {b_.getInt32(static_cast<std::uint32_t>(ir::row_of(function_))),
                 b_.getInt32(format_.bits == 32 ? 1 : 0), b_.lane_bits(mask), x, y, results});
  return b_.CreateAlignedLoad(result->getType(), results, b_.native_alignment());
}

Value* InlineMath::mend(Value* result, const Mask& is_rare) {
  if (!has_rare_lanes_) return result;
  return b_.if_any(is_rare(), result, [&] { return by_reference(is_rare(), result); });
}

Value* InlineMath::polynomial(std::span<const double> coefficients, Value* at) {
  // Two chains of half the length keep the CPU busier. The largest terms still come last.
  if (coefficients.size() > 10) {
    Value* square = times(at, at);
    std::array<Value*, 2> halves{};
    for (std::size_t i = coefficients.size(); i-- > 1;) {
      Value*& half = halves[i % 2];
      half = half == nullptr ? real(coefficients[i]) : b_.fma(half, square, real(coefficients[i]));
    }
    return b_.fma(b_.fma(halves[0], at, halves[1]), at, real(coefficients[0]));
  }
  Value* sum = real(coefficients.back());
  for (std::size_t i = coefficients.size() - 1; i-- > 0;)
    sum = b_.fma(sum, at, real(coefficients[i]));
  return sum;
}

Value* InlineMath::reduce(Value* value, Value* multiple, std::span<const double> parts) {
  for (const double part : parts) value = b_.fma(multiple, real(-part), value);
  return value;
}

// Functions that rest on exp.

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

// Functions that rest on log.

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

// Angles and lengths.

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
  if (format_.bits == 32 || b_.spec.root_estimator.empty()) return by_instruction();
  const unsigned width = b_.native_lanes(value->getType());
  std::vector<Value*> parts;
  for (unsigned first = 0; first < b_.lanes; first += width) {
    Value* part = b_.slice(value, first, width);
    parts.push_back(b_.CreateIntrinsic(llvm::Function::lookupIntrinsicID(b_.spec.root_estimator),
                                       {}, {part, part, b_.getInt8(0xFF)}));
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
