// The functions that are emitted inline, for CPUs with FMA. Each computes its usual arguments in
// vectors, and leaves the rest to the C library, lane by lane.
#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "engine/backends/cpu/vector_builder.hpp"
#include "engine/ir/functions.hpp"

namespace gridjit::cpu {

/// What they need to know of a floating-point format.
struct Format {
  unsigned bits;
  unsigned fraction_bits;
  double exponent_bias;
  double least_normal;
  double greatest;
  double exp_limit;      ///< Up to this magnitude, exp is normal and finite.
  double exp_underflow;  ///< Below this, it is 0.
  double trig_limit;     ///< Up to this magnitude, three parts of pi/2 reduce well enough.
  double erf_limit;      ///< From here on, erf is 1.
  std::span<const double> log2, half_pi, exp, log, sin, cos, expm1, short_log2, log2_of_e,
      two_thirds, fine_log, atan, erf, erfc;

  /// Adding this rounds to a whole number, and leaves that in the low bits.
  [[nodiscard]] double shifter() const { return std::ldexp(1.5, static_cast<int>(fraction_bits)); }
};

class InlineMath {
 public:
  using Value = llvm::Value;
  using Mask = std::function<Value*()>;

  InlineMath(VectorBuilder& builder, const ir::Function& function,
             llvm::ArrayRef<Value*> arguments);

  /// The function of that name, of the arguments.
  Value* emit(std::string_view name);

  /// Whether that surely raises no invalid, overflow or division by zero. It is false for NaN, and
  /// knows all functions but exp, exp2, the logarithms and pow.
  Value* is_tame();
  /// The function, of arguments that are tame.
  Value* emit_tame();

  /// `result`, with the lanes of `mask` replaced by the reference's.
  Value* by_reference(Value* mask, Value* result);
  /// The same in a rare branch, which builds the mask anew, so that the usual one need not keep it.
  Value* mend(Value* result, const Mask& is_rare);

 private:
  /// A value as the sum of two, of which the second is far smaller.
  struct Pair {
    Value* high;
    Value* low;
  };
  /// A value as 2^n exp(rest), where `shifted` holds n as Format::shifter leaves it.
  struct Exponent {
    Value* shifted;
    Value* rest;
  };
  /// A positive value as 2^k (1 + f), with 1 + f within a factor of sqrt(2) from 1.
  struct Significand {
    Value* k;
    Value* f;
  };

  Value* real(double value) { return VectorBuilder::real_like(x_, value); }
  Value* bits(Value* value) {
    return b_.CreateBitCast(value, b_.block_of(b_.getIntNTy(format_.bits)));
  }
  Value* from_bits(Value* value) { return b_.CreateBitCast(value, x_->getType()); }
  Value* add(Value* a, Value* b) { return b_.CreateFAdd(a, b); }
  Value* subtract(Value* a, Value* b) { return b_.CreateFSub(a, b); }
  Value* times(Value* a, Value* b) { return b_.CreateFMul(a, b); }
  /// What the rounding of `product` lost.
  Value* lost(Value* a, Value* b, Value* product) { return b_.fma(a, b, b_.CreateFNeg(product)); }
  Value* with_sign_of(Value* size, Value* sign) {
    return b_.CreateBinaryIntrinsic(llvm::Intrinsic::copysign, size, sign);
  }
  /// NaN stays NaN.
  Value* at_most(Value* value, double limit) {
    return b_.CreateSelect(b_.CreateFCmpOLT(real(limit), value), real(limit), value);
  }
  /// NaN is beyond every limit.
  Value* is_beyond(Value* value, double limit) {
    return b_.CreateFCmpUGT(b_.magnitude(value), real(limit));
  }
  Value* polynomial(std::span<const double> coefficients, Value* at);
  Value* reduce(Value* value, Value* multiple, std::span<const double> parts);

  // In inline_exponentials.cpp.
  Exponent split_exponent(Value* value);
  Value* scaled(Value* near_one, Value* shifted);
  Value* usual_exp(Exponent exponent);
  Value* usual_expm1(Value* value);
  Value* exp();
  Value* exp2();
  Value* expm1();
  Value* sinh();
  Value* cosh();
  Value* tanh();
  Value* erf();

  // In inline_logarithms.cpp.
  Significand split_significand(Value* value);
  Value* is_abnormal(Value* value);
  Value* logarithm(bool is_binary);
  Pair fine_log(Value* value);
  Value* pow();
  Value* mend_power(Value* result, Value* exponent);

  // In inline_geometry.cpp.
  Value* sine(bool is_cosine);
  Value* angle(Value* y, Value* x);
  Value* square_root(Value* value);
  Value* hypot();

  VectorBuilder& b_;
  const ir::Function& function_;
  Value* x_;
  Value* y_;  ///< The second argument, or else the first.
  const Format& format_;
  bool has_rare_lanes_ = true;
};

}  // namespace gridjit::cpu
