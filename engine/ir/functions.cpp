#include "engine/ir/functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace gridjit::ir {
namespace {

using Method = CpuLowering::Method;
using Unary = double (*)(double);
using Binary = double (*)(double, double);

constexpr CpuLowering intrinsic(std::string_view name) { return {Method::Intrinsic, name}; }
constexpr CpuLowering library() { return {}; }
constexpr CpuLowering inlined(std::string_view name, Domain doubles = {}, Domain singles = {},
                              std::string_view accuracy = "u10") {
  return {Method::Inline, name, accuracy, doubles, singles};
}
constexpr CpuLowering sleef(std::string_view name, std::string_view accuracy, Domain doubles = {},
                            Domain singles = {}) {
  return {Method::Sleef, name, accuracy, doubles, singles};
}

constexpr Function primitive(std::string_view names, std::string_view parameters,
                             std::string_view summary, Binary reference, std::string_view cuda,
                             CpuLowering cpu, Form form = Form::Primitive) {
  return {names, parameters, summary, form, {}, {}, Op::Call, reference, cuda, cpu};
}

template <Unary reference>
constexpr Function unary(std::string_view names, std::string_view summary, std::string_view cuda,
                         CpuLowering cpu) {
  return primitive(names, "x", summary, [](double x, double) { return reference(x); }, cuda, cpu);
}

constexpr Function defined(std::string_view names, std::string_view parameters,
                           std::string_view summary, std::string_view definition) {
  return {names, parameters, summary, Form::Defined, definition};
}

constexpr Function fold(std::string_view names, std::string_view parameters,
                        std::string_view summary, std::string_view definition,
                        std::string_view identity = {}, Form form = Form::Fold) {
  return {names, parameters, summary, form, definition, identity};
}

constexpr Function bitwise(std::string_view name, std::string_view summary, Op operation) {
  return {name, "i, j", summary, Form::Bitwise, {}, {}, operation};
}

/// Unlike lgamma, it writes no global.
double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

double bessel_j(double order, double x) {
  if (order != std::trunc(order) || std::abs(order) > kMostBesselOrder) return std::nan("");
  return ::jn(static_cast<int>(order), x);
}

// CUDA's own jn is NaN at and near 0. This one climbs from j0 and j1 by the recurrence
// J(k+1) = 2k/x J(k) - J(k-1) as far as that is stable, which is up to k = x. The other orders come
// from the ratios J(k)/J(k-1) = x/(2k - x J(k+1)/J(k)), a continued fraction (DLMF 10.10.1) that is
// begun at an order high enough for its error to have died out by n. So jn(3, 1.5) is j1(1.5) times
// two ratios. Each ratio is below 1 and none divides by x, so nothing overflows.
constexpr std::string_view kCudaBesselJ =
    R"(__device__ __noinline__ double bessel_j(double order, double signed_x) {
  if (order != trunc(order) || fabs(order) > 1e6 || signed_x != signed_x) return nan("");
  const int n = (int)fabs(order);
  const double x = fabs(signed_x);
  const int stable = x < n ? (int)x : n;
  double below = j0(x), value = stable == 0 ? below : j1(x);
  for (int k = 1; k < stable; ++k) {
    const double above = __dsub_rn(__dmul_rn(2.0 * k / x, value), below);
    below = value;
    value = above;
  }
  double ratio = 0;
  for (int k = stable < n ? n + 12 + (int)(9 * cbrt((double)n)) : 0; k > stable; --k) {
    ratio = x / __dsub_rn(2.0 * k, __dmul_rn(x, ratio));
    if (k <= n) value *= ratio;
  }
  return n % 2 == 1 && (order < 0) != (copysign(1.0, signed_x) < 0) ? -value : value;
}
)";
static_assert(kMostBesselOrder == 1e6, "as kCudaBesselJ has it");

// clang-format off
constexpr auto kTable = std::to_array<Function>({
  unary<::sin>("sin", "sine", "sin", inlined("sin")).with_slopes("cos(x)"),
  unary<::cos>("cos", "cosine", "cos", inlined("cos")).with_slopes("-sin(x)"),
  unary<::tan>("tan", "tangent", "tan", sleef("tan", "u10", {1e-300}, {1e-36})).with_slopes("(1/cos(x))^2"),
  defined("cot", "x", "cotangent", "1/tan(x)"),
  defined("sec", "x", "secant", "1/cos(x)"),
  defined("csc", "x", "cosecant", "1/sin(x)"),
  unary<::asin>("asin arcsin", "inverse sine", "asin", sleef("asin", "u10")).with_slopes("1/(sqrt(1 - x)*sqrt(1 + x))"),
  unary<::acos>("acos arccos", "inverse cosine", "acos", sleef("acos", "u10")).with_slopes("-1/(sqrt(1 - x)*sqrt(1 + x))"),
  unary<::atan>("atan arctan", "inverse tangent; atan(y, x) is atan2(y, x)", "atan", inlined("atan")).with_slopes("1/(1 + x*x)"),
  primitive("atan2 arctan2", "y, x", "angle of the point (x, y)", ::atan2, "atan2", inlined("atan2", {0, 1e300}, {0, 1e36}))
      .with_slopes("x/hypot(x, y)/hypot(x, y)", "-y/hypot(x, y)/hypot(x, y)"),
  unary<::sinh>("sinh", "hyperbolic sine", "sinh", inlined("sinh", {1e-300, 709}, {1e-36, 88})).with_slopes("cosh(x)"),
  unary<::cosh>("cosh", "hyperbolic cosine", "cosh", inlined("cosh", {0, 709}, {0, 88})).with_slopes("sinh(x)"),
  unary<::tanh>("tanh", "hyperbolic tangent", "tanh", inlined("tanh", {1e-300}, {1e-36}))
      .with_slopes("t = exp(real(x) < 0 ? 2*x : -2*x); 4*t/(1 + t)^2"),
  unary<::asinh>("asinh arcsinh", "inverse hyperbolic sine", "asinh", sleef("asinh", "u10", {1e-300, 1e150}, {1e-36, 1e18}))
      .with_slopes("abs(x) > 1e9 ? (real(x) < 0 ? -1 : 1)/x : 1/sqrt(1 + x*x)"),
  unary<::acosh>("acosh arccosh", "inverse hyperbolic cosine", "acosh", sleef("acosh", "u10", {0, 1e150}, {0, 1e18}))
      .with_slopes("1/(sqrt(x - 1)*sqrt(x + 1))"),
  unary<::atanh>("atanh arctanh", "inverse hyperbolic tangent", "atanh", sleef("atanh", "u10", {1e-300}, {1e-36}))
      .with_slopes("1/((1 - x)*(1 + x))"),

  unary<::exp>("exp", "exponential", "exp", inlined("exp", {0, 709}, {0, 88})).with_slopes("f"),
  unary<::exp2>("exp2", "2^x", "exp2", inlined("exp2")).with_slopes("f*log(2)"),
  unary<::expm1>("expm1", "exp(x) - 1, accurate near 0", "expm1", inlined("expm1", {1e-300, 709}, {1e-36, 88}))
      .with_slopes("exp(x)"),
  unary<::log>("log ln", "natural logarithm", "log", inlined("log")).with_slopes("1/x"),
  unary<::log2>("log2", "logarithm to base 2", "log2", inlined("log2")).with_slopes("1/(x*log(2))"),
  unary<::log10>("log10", "logarithm to base 10", "log10", sleef("log10", "u10")).with_slopes("1/(x*log(10))"),
  unary<::log1p>("log1p", "log(1 + x), accurate near 0", "log1p", sleef("log1p", "u10", {1e-300, 1e300}, {1e-36, 1e36}))
      .with_slopes("1/(1 + x)"),
  unary<::sqrt>("sqrt", "square root", "sqrt", intrinsic("sqrt")).with_slopes("0.5/f"),
  unary<::cbrt>("cbrt", "cube root", "cbrt", sleef("cbrt", "u10")).with_slopes("1/(3*f*f)"),
  primitive("pow", "x, y", "x^y", ::pow, "pow", inlined("pow", {0, 1e300}, {0, 1e36}), Form::Power),
  primitive("hypot", "x, y", "sqrt(x^2 + y^2) without overflow; takes more than two as well", ::hypot, "hypot", inlined("hypot", {1e-300, 1e300}, {1e-36, 1e36}, "u05"))
      .with_slopes("x/f", "y/f"),

  unary<::fabs>("abs fabs Abs", "absolute value", "fabs", intrinsic("fabs")).with_slopes("sign(x)"),
  defined("abs2", "x", "squared absolute value", "x*x").with_slopes("2*x"),
  defined("sign", "x", "-1, 0 or 1", "x > 0 ? 1 : x < 0 ? -1 : x + 0").with_slopes("0"),
  primitive("copysign", "x, y", "the size of x with the sign of y", ::copysign, "copysign", intrinsic("copysign"))
      .with_slopes("sign(x)*copysign(1, y)", "0"),
  unary<::floor>("floor", "round down", "floor", intrinsic("floor")).with_slopes("0"),
  unary<::ceil>("ceil ceiling", "round up", "ceil", intrinsic("ceil")).with_slopes("0"),
  unary<::trunc>("trunc", "round towards zero", "trunc", intrinsic("trunc")).with_slopes("0"),
  unary<::round>("round", "round, halves away from zero", "round", intrinsic("round")).with_slopes("0"),
  unary<::rint>("rint", "round, halves to even", "rint", intrinsic("rint")).with_slopes("0"),
  defined("mod Mod", "x, y", "remainder with the sign of y", "x % y"),
  primitive("fmod", "x, y", "remainder with the sign of x", ::fmod, "fmod", sleef("fmod", "", {1e-140, 1e140}, {1e-15, 1e15}))
      .with_slopes("1", "rint((f - x)/y)"),

  fold("min Min", "x, ...", "least; passes NaN on", "minimum(a, b)").reducing(Total::Extreme, Fold::Least),
  fold("max Max", "x, ...", "greatest; passes NaN on", "maximum(a, b)").reducing(Total::Extreme, Fold::Greatest),
  defined("minimum", "x, y", "the lesser of two; passes NaN on", "y < x or y != y ? y : x"),
  defined("maximum", "x, y", "the greater of two; passes NaN on", "y > x or y != y ? y : x"),
  defined("fmin", "x, y", "the lesser of two; skips NaN", "y < x or x != x ? y : x"),
  defined("fmax", "x, y", "the greater of two; skips NaN", "y > x or x != x ? y : x"),
  fold("sum", "x, ...", "sum, from left to right", "a + b", "0").reducing(Total::Sum),
  fold("avg", "x, ...", "mean of the arguments", "a + b", "0", Form::Mean),
  fold("mean", "v", "mean of the components or terms", "a + b", "0", Form::Mean).reducing(Total::Mean),
  fold("prod", "v", "product of the components or terms", "a * b", "1").reducing(Total::Product, Fold::Product),
  fold("any", "v", "whether any component or term is true", "a or b", "false").reducing(Total::Truth, Fold::Greatest),
  fold("all", "v", "whether every component or term is true", "a and b", "true").reducing(Total::Truth, Fold::Least),
  Function{"argmin", "v", "position of the first least term, or of the first NaN", Form::Reduction}.reducing(Total::Position, Fold::Least),
  Function{"argmax", "v", "position of the first greatest term, or of the first NaN", Form::Reduction}.reducing(Total::Position, Fold::Greatest),
  Function{"nansum", "v", "sum of the terms that are not NaN", Form::Reduction}.reducing(Total::Sum).skipping_nan(),
  Function{"nanmean", "v", "mean of the terms that are not NaN", Form::Reduction}.reducing(Total::Mean).skipping_nan(),
  Function{"nanmin", "v", "least term that is not NaN", Form::Reduction}.reducing(Total::Extreme, Fold::Least).skipping_nan(),
  Function{"nanmax", "v", "greatest term that is not NaN", Form::Reduction}.reducing(Total::Extreme, Fold::Greatest).skipping_nan(),
  Function{"integrate", "f", "integral over axes", Form::Reduction}.reducing(Total::Integral),

  {"if where ifelse select", "c, a, b", "a where c is true, else b", Form::Choice},
  defined("clamp", "x, lo, hi", "x limited to lo..hi; u[clamp(i+1)] repeats the edge", "minimum(maximum(x, lo), hi)"),
  defined("step", "x", "0 below zero, 1 from zero on", "x != x ? x : x >= 0").with_slopes("0"),
  defined("delta", "x", "1 at zero, 0 elsewhere", "x == 0 ? 1.0 : 0.0"),
  defined("heaviside Heaviside", "x, h0", "0 below zero, h0 at zero, 1 above; Heaviside(x) has 1/2 there", "x != x ? x : x == 0 ? h0 : x > 0")
      .with_slopes("0", "x == 0"),
  defined("isnan", "x", "whether x is NaN", "x != x"),
  defined("isinf", "x", "whether x is infinite", "abs(x) == inf"),
  defined("isfinite", "x", "whether x is neither", "abs(x) < inf"),
  defined("logical_and", "a, b", "a and b", "a and b"),
  defined("logical_or", "a, b", "a or b", "a or b"),
  defined("logical_not", "a", "not a", "not a"),
  bitwise("bitand", "bitwise and of integers", Op::And),
  bitwise("bitor", "bitwise or of integers", Op::Or),
  bitwise("bitxor", "bitwise exclusive or of integers", Op::Xor),
  {"left_shift", "i, n", "i << n, which is i*2^n in integers", Form::Shift},
  {"right_shift", "i, n", "i >> n, which is i // 2^n in integers", Form::Shift},

  unary<::erf>("erf", "error function", "erf", inlined("erf", {1e-300}, {1e-36})).with_slopes("2/sqrt(pi)*exp(-x*x)"),
  unary<::erfc>("erfc", "1 - erf(x)", "erfc", library()).with_slopes("-2/sqrt(pi)*exp(-x*x)"),
  unary<::tgamma>("gamma tgamma", "gamma function", "tgamma", library()).with_slopes("f*psi"),
  unary<log_gamma>("lgamma", "log(abs(gamma(x)))", "lgamma", library()).with_slopes("psi"),
  unary<::j0>("j0", "Bessel function of the first kind, order 0", "j0", library()).with_slopes("-j1(x)"),
  unary<::j1>("j1", "Bessel function of the first kind, order 1", "j1", library()).with_slopes("(j0(x) - jn(2, x))/2"),
  primitive("jn", "n, x", "Bessel function of the first kind, of a whole order up to a million", bessel_j, "bessel_j({0}, {1})", library())
      .with_slopes("", "(jn(n - 1, x) - jn(n + 1, x))/2").with_cuda_definition(kCudaBesselJ),
  unary<::y0>("y0", "Bessel function of the second kind, order 0", "y0", library()).with_slopes("-y1(x)"),
  unary<::y1>("y1", "Bessel function of the second kind, order 1", "y1", library()).with_slopes("y0(x) - f/x"),

  Function{"complex", "x, y", "x + y*1i", Form::Complex}.with_slopes("1", "1i"),
  defined("real", "x", "real part", "x").with_slopes("1"),
  defined("imag", "x", "imaginary part", "0").with_slopes("0"),
  defined("conj", "x", "complex conjugate", "x").with_slopes("1"),
  defined("arg angle", "x", "phase angle", "atan2(0, x)").with_slopes("0"),

  {"dot", "u, v", "sum of the products of components", Form::Dot},
  {"cross", "u, v", "cross product of vectors of three components", Form::Cross},
  {"norm", "v", "Euclidean length, without overflow", Form::Norm},
  {"wrap", "i", "a periodic subscript, as in u[wrap(i+1)]", Form::Edge},
  {"index", "axis", "position along the axis, from 0", Form::Index},
  {"spacing", "axis", "step of an evenly spaced axis", Form::Spacing},
  {"len", "u", "length of an axis, a vector, or an array's first dimension", Form::Extent},
  {"size", "u, d", "extent of an array's dimension d, counted from 0", Form::Extent},

  {"diff", "f, x", "exact derivative by a name or a vector of names; diff(f, x, n) is the nth", Form::Derivative},
  {"grad", "f", "vector of the derivatives by the axes", Form::Derivative},
  {"div", "v", "divergence of a vector with a component for each axis", Form::Derivative},
  {"curl", "v", "curl of a vector on three axes", Form::Derivative},
  {"laplacian", "f", "sum of the second derivatives by the axes", Form::Derivative},
  {"interp", "x, xs, ys", "linear in a table, constant beyond its ends; also interp([p, q], [x, y], F)", Form::Interpolation},
  {"rand", "", "random number, uniform from 0 to below 1", Form::Noise},
  {"randn", "", "random number, normal with mean 0 and variance 1", Form::Noise},
});
// clang-format on

}  // namespace

std::size_t Function::arity() const { return words(parameters).size() - (is_variadic() ? 1 : 0); }

bool Function::is_among(std::string_view list) const {
  const std::string_view own = name();
  for (std::size_t at = list.find(own); at != std::string_view::npos; at = list.find(own, at + 1)) {
    const std::size_t end = at + own.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

std::span<const Function> function_table() { return kTable; }

const Function* find_function(std::string_view name) {
  static const auto by_name = rows_by_name(function_table());
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

std::size_t row_of(const Function& function) {
  return static_cast<std::size_t>(&function - kTable.data());
}

std::vector<std::string_view> words(std::string_view list) {
  std::vector<std::string_view> found;
  while (!list.empty()) {
    const std::size_t end = std::min(list.find_first_of(", "), list.size());
    if (end > 0) found.push_back(list.substr(0, end));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return found;
}

}  // namespace gridjit::ir
