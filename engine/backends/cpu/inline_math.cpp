#include "engine/backends/cpu/inline_math.hpp"

#include <array>
#include <limits>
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

}  // namespace gridjit::cpu
