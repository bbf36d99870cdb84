#include "engine/cpu/emit_math.hpp"

#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <span>
#include <string>

#include <fmt/core.h>

#include "engine/cpu/math_coefficients.hpp"
#include "engine/cpu/stage_abi.hpp"

namespace gridjit::cpu {
namespace {

using llvm::Value;
using Method = ir::CpuLowering::Method;

/// What the inline functions need to know of a floating-point format.
struct Format {
  unsigned fraction_bits;
  double exponent_bias;
  double least_normal;
  double exp_limit;      ///< Up to this magnitude, exp is normal and finite.
  double exp_underflow;  ///< Below this, it is 0.
  double trig_limit;     ///< Up to this magnitude, three parts of pi/2 reduce well enough.
  std::span<const double> log2, half_pi, exp, log, sin, cos;

  /// Adding this rounds to a whole number, and leaves that in the low bits.
  [[nodiscard]] double shifter() const { return std::ldexp(1.5, static_cast<int>(fraction_bits)); }
};

template <class Real, class C>
constexpr Format format_of(double exp_limit, double exp_underflow, double trig_limit) {
  using Limits = std::numeric_limits<Real>;
  return {Limits::digits - 1,
          Limits::max_exponent - 1,
          Limits::min(),
          exp_limit,
          exp_underflow,
          trig_limit,
          C::kLog2,
          C::kHalfPi,
          C::kExp,
          C::kLog,
          C::kSin,
          C::kCos};
}

constexpr Format kDouble = format_of<double, DoubleCoefficients>(707, -746, 1e9);
constexpr Format kSingle = format_of<float, SingleCoefficients>(86, -104, 3e4);

class CallEmitter {
 public:
  CallEmitter(VectorBuilder& builder, const ir::Function& function,
              llvm::ArrayRef<Value*> arguments)
      : b_(builder),
        function_(function),
        arguments_(arguments),
        x_(arguments.front()),
        is_single_(x_->getType()->getScalarType()->isFloatTy()),
        format_(is_single_ ? kSingle : kDouble) {}

  Value* run() {
    const ir::CpuLowering& lowering = function_.cpu;
    if (lowering.method == Method::Library) {
      return by_reference(llvm::ConstantInt::getTrue(b_.block_type(ir::Type::Bool)), x_);
    }
    if (lowering.method == Method::Sleef || !b_.blueprint.target.has_fma) return by_sleef();
    if (lowering.symbol == "exp") return exp();
    return lowering.symbol == "log" ? log() : sine(lowering.symbol == "cos");
  }

 private:
  Value* real(double value) { return VectorBuilder::real_like(x_, value); }
  Value* bits(Value* value) { return b_.CreateBitCast(value, b_.block_of(b_.getIntNTy(width()))); }
  Value* from_bits(Value* value) { return b_.CreateBitCast(value, x_->getType()); }
  [[nodiscard]] unsigned width() const { return is_single_ ? 32 : 64; }
  /// NaN is beyond every limit.
  Value* is_beyond(double limit) { return b_.CreateFCmpUGT(b_.magnitude(x_), real(limit)); }

  Value* polynomial(std::span<const double> coefficients, Value* at) {
    Value* sum = real(coefficients.back());
    for (std::size_t i = coefficients.size() - 1; i-- > 0;)
      sum = b_.fma(sum, at, real(coefficients[i]));
    return sum;
  }

  Value* reduce(Value* multiple, std::span<const double> parts) {
    Value* rest = x_;
    for (const double part : parts) rest = b_.fma(multiple, real(-part), rest);
    return rest;
  }

  /// `result`, with the lanes of `mask` replaced by the reference's.
  Value* by_reference(Value* mask, Value* result) {
    const auto spill = [&](Value* value) {
      Value* slot = b_.stack_slot(value->getType());
      b_.CreateAlignedStore(value, slot, b_.native_alignment());
      return slot;
    };
    Value* x = spill(x_);
    Value* y = arguments_.size() > 1 ? spill(arguments_[1]) : x;
    Value* results = spill(result);
    const llvm::FunctionCallee helper = b_.module().getOrInsertFunction(
        kComputeLanes, b_.getVoidTy(), b_.getInt32Ty(), b_.getInt32Ty(), b_.getInt64Ty(),
        b_.getPtrTy(), b_.getPtrTy(), b_.getPtrTy());
    b_.CreateCall(helper, {b_.getInt32(static_cast<std::uint32_t>(ir::row_of(function_))),
                           b_.getInt32(is_single_ ? 1 : 0), b_.lane_bits(mask), x, y, results});
    return b_.CreateAlignedLoad(result->getType(), results, b_.native_alignment());
  }

  /// The rare branch builds the mask anew, so that the usual one need not keep it.
  Value* mend(Value* result, const std::function<Value*()>& is_rare) {
    return b_.if_any(is_rare(), result, [&] { return by_reference(is_rare(), result); });
  }

  Value* exp() {
    Value* shifted = b_.fma(x_, real(std::numbers::log2e), real(format_.shifter()));
    Value* r = reduce(b_.CreateFSub(shifted, real(format_.shifter())), format_.log2);
    Value* near_one = b_.fma(b_.fma(polynomial(format_.exp, r), r, real(1)), r, real(1));
    Value* result =
        from_bits(b_.CreateAdd(bits(near_one), b_.CreateShl(bits(shifted), format_.fraction_bits)));
    // Most of a narrow Gaussian underflows, so that case stays in vectors.
    return b_.if_any(is_beyond(format_.exp_limit), result, [&] {
      const auto is_zero = [&] { return b_.CreateFCmpOLT(x_, real(format_.exp_underflow)); };
      return mend(b_.CreateSelect(is_zero(), real(0), result),
                  [&] { return b_.CreateXor(is_beyond(format_.exp_limit), is_zero()); });
    });
  }

  /// x = 2^k (1 + f), with 1 + f within a factor of sqrt(2) from 1.
  Value* log() {
    Value* low = bits(real(std::numbers::sqrt2 / 2));
    Value* moved = b_.CreateAdd(bits(x_), b_.CreateSub(bits(real(1)), low));
    Value* exponent = b_.CreateLShr(moved, format_.fraction_bits);
    Value* k = b_.CreateFSub(from_bits(b_.CreateOr(exponent, bits(real(format_.shifter())))),
                             real(format_.shifter() + format_.exponent_bias));
    Value* fraction = b_.CreateAnd(moved, (std::uint64_t{1} << format_.fraction_bits) - 1);
    Value* f = b_.CreateFSub(from_bits(b_.CreateAdd(fraction, low)), real(1));
    Value* s = b_.CreateFDiv(f, b_.CreateFAdd(f, real(2)));
    Value* z = b_.CreateFMul(s, s);
    // 2s = f - s f, so the rounding of s affects only a small correction to the exact f.
    Value* slope = b_.fma(z, polynomial(format_.log, z), b_.CreateFNeg(f));
    Value* correction = b_.fma(s, slope, b_.CreateFMul(k, real(format_.log2[1])));
    Value* result = b_.fma(k, real(format_.log2[0]), b_.CreateFAdd(f, correction));

    const auto is_special = [&] {
      return b_.CreateOr(b_.CreateFCmpULT(x_, real(format_.least_normal)),
                         b_.CreateFCmpOEQ(x_, real(std::numeric_limits<double>::infinity())));
    };
    // Half of where(x > 0, log(x), 0) is negative, so that case stays in vectors.
    return b_.if_any(is_special(), result, [&] {
      const auto is_negative = [&] { return b_.CreateFCmpOLT(x_, real(0)); };
      return mend(b_.CreateSelect(is_negative(), real(std::nan("")), result),
                  [&] { return b_.CreateXor(is_special(), is_negative()); });
    });
  }

  Value* sine(bool is_cosine) {
    Value* shifted = b_.fma(x_, real(2 / std::numbers::pi), real(format_.shifter()));
    Value* r = reduce(b_.CreateFSub(shifted, real(format_.shifter())), format_.half_pi);
    Value* z = b_.CreateFMul(r, r);
    // Adding 0 turns a product of -0 into +0, which lets sin(-0) keep its sign.
    Value* sin = b_.fma(r, b_.fma(z, polynomial(format_.sin, z), real(0)), r);
    Value* cos = b_.fma(z, polynomial(format_.cos, z), real(1));

    Value* quadrant = bits(shifted);
    if (is_cosine)
      quadrant = b_.CreateAdd(quadrant, llvm::ConstantInt::get(quadrant->getType(), 1));
    Value* is_odd = b_.CreateIsNeg(b_.CreateShl(quadrant, width() - 1));
    Value* sign = b_.CreateAnd(b_.CreateShl(quadrant, width() - 2), bits(real(-0.0)));
    Value* result = from_bits(b_.CreateXor(bits(b_.CreateSelect(is_odd, cos, sin)), sign));
    return mend(result, [&] { return is_beyond(format_.trig_limit); });
  }

  Value* by_sleef() {
    const runtime::CpuTarget& target = b_.blueprint.target;
    const unsigned count = b_.native_lanes(x_->getType());
    llvm::Type* vector = llvm::FixedVectorType::get(x_->getType()->getScalarType(), count);
    // These variants give each lane the same bits whatever its neighbours are.
    const std::string name =
        fmt::format("Sleef_{}inz_{}{}{}_{}{}", target.has_fma ? 'f' : 'c', function_.cpu.symbol,
                    is_single_ ? 'f' : 'd', count, function_.cpu.accuracy, target.sleef_suffix);
    const llvm::FunctionCallee callee = b_.module().getOrInsertFunction(
        name, llvm::FunctionType::get(vector, std::vector(arguments_.size(), vector), false));
    std::vector<Value*> parts;
    for (unsigned first = 0; first < b_.lanes; first += count) {
      std::vector<Value*> slices;
      for (Value* argument : arguments_) slices.push_back(b_.slice(argument, first, count));
      parts.push_back(b_.CreateCall(callee, slices));
    }
    const ir::Domain domain =
        is_single_ ? function_.cpu.single_domain : function_.cpu.double_domain;
    if (domain.is_everything()) return b_.join(parts);
    return mend(b_.join(parts), [&] { return is_outside(domain); });
  }

  Value* is_outside(const ir::Domain& domain) {
    Value* outside = llvm::ConstantInt::getFalse(b_.block_type(ir::Type::Bool));
    for (Value* argument : arguments_) {
      Value* size = b_.magnitude(argument);
      if (std::isfinite(domain.high)) {
        outside = b_.CreateOr(b_.CreateFCmpOGT(size, real(domain.high)), outside);
      }
      if (domain.low > 0) outside = b_.CreateOr(b_.CreateFCmpOLT(size, real(domain.low)), outside);
    }
    return outside;
  }

  VectorBuilder& b_;
  const ir::Function& function_;
  llvm::ArrayRef<Value*> arguments_;
  Value* x_;
  bool is_single_;
  const Format& format_;
};

llvm::Function* out_of_line(VectorBuilder& b, const ir::Function& function, llvm::Type* type) {
  const std::string name = fmt::format("{}.f{}", function.name(), type->getScalarSizeInBits());
  if (llvm::Function* known = b.module().getFunction(name)) return known;
  llvm::Function* made = llvm::Function::Create(
      llvm::FunctionType::get(type, std::vector(function.arity(), type), false),
      llvm::Function::InternalLinkage, name, b.module());
  VectorBuilder body(b.blueprint, *made);
  std::vector<Value*> parameters;
  for (llvm::Argument& parameter : made->args()) parameters.push_back(&parameter);
  body.CreateRet(CallEmitter(body, function, parameters).run());
  return made;
}

}  // namespace

Value* emit_call(VectorBuilder& b, const ir::Function& function, llvm::ArrayRef<Value*> arguments) {
  llvm::Type* type = arguments.front()->getType();
  if (function.cpu.method == Method::Intrinsic) {
    const std::string name = fmt::format("llvm.{}", function.cpu.symbol);
    return b.CreateIntrinsic(llvm::Function::lookupIntrinsicID(name), {type}, arguments);
  }
  if (b.blueprint.calls_out_of_line) return b.CreateCall(out_of_line(b, function, type), arguments);
  return CallEmitter(b, function, arguments).run();
}

}  // namespace gridjit::cpu
