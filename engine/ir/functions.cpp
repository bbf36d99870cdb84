#include "engine/ir/functions.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "engine/maths/library.hpp"

namespace gridjit::ir {
namespace {

using enum Code;

constexpr auto kOrder = &Function::has_order;
constexpr auto kComplex = &Function::is_complex;
constexpr auto kInternal = &Function::is_internal;
constexpr auto kSkipsNan = &Function::skips_nan;

constexpr Function primitive(Code code, std::string_view names, std::string_view parameters,
                             std::string_view summary, Form form = Form::Primitive) {
  return {names, parameters, summary, form, {}, {}, Op::Call, code};
}

constexpr Function special(std::string_view names, std::string_view parameters,
                           std::string_view summary) {
  return primitive(Special, names, parameters, summary);
}

constexpr Function internal(std::string_view name, std::string_view parameters) {
  return special(name, parameters, {}).with(kInternal);
}

constexpr Function defined(std::string_view names, std::string_view parameters,
                           std::string_view summary, std::string_view definition) {
  return {names, parameters, summary, Form::Defined, definition};
}

/// Its routine goes on where the divisor overflows. Derivatives and complex arguments take the
/// `definition`, in which the rules for poles and for overflow see a division.
constexpr Function reciprocal(std::string_view name, std::string_view summary,
                              std::string_view definition) {
  return {name, "x", summary, Form::Primitive, definition, {}, Op::Call, Inlined};
}

constexpr Function fold(std::string_view names, std::string_view parameters,
                        std::string_view summary, std::string_view definition,
                        std::string_view identity = {}, Form form = Form::Fold) {
  return {names, parameters, summary, form, definition, identity};
}

constexpr Function bitwise(std::string_view name, std::string_view summary, Op operation) {
  return {name, "i, j", summary, Form::Bitwise, {}, {}, operation};
}

// clang-format off
constexpr auto kTable = std::to_array<Function>({
  primitive(Inlined, "sin", "x", "sine").with_slopes("cos(x)"),
  primitive(Inlined, "cos", "x", "cosine").with_slopes("-sin(x)"),
  primitive(Called, "tan", "x", "tangent").with_slopes("(1/cos(x))^2"),
  defined("cot", "x", "cotangent", "1/tan(x)"),
  defined("sec", "x", "secant", "1/cos(x)"),
  defined("csc", "x", "cosecant", "1/sin(x)"),
  primitive(Inlined, "sinpi", "x", "sin(pi*x), without the rounding of pi*x").with_slopes("pi*cospi(x)"),
  primitive(Inlined, "cospi", "x", "cos(pi*x), likewise").with_slopes("-pi*sinpi(x)"),
  primitive(Inlined, "np.sinc", "x", "sin(pi*x)/(pi*x), and 1 at 0").with_slopes("-pi*spherical_jn(1, pi*x)"),
  defined("deg2rad radians", "x", "degrees to radians", "x*(pi/180)"),
  defined("rad2deg degrees", "x", "radians to degrees", "x*(180/pi)"),
  primitive(Called, "asin arcsin", "x", "inverse sine").with_slopes("1/(sqrt(1 - x)*sqrt(1 + x))"),
  primitive(Called, "acos arccos", "x", "inverse cosine").with_slopes("-1/(sqrt(1 - x)*sqrt(1 + x))"),
  primitive(Inlined, "atan arctan", "x", "inverse tangent; atan(y, x) is atan2(y, x)").with_slopes("1/(1 + x*x)"),
  primitive(Inlined, "atan2 arctan2", "y, x", "angle of the point (x, y)")
      .with_slopes("x/hypot(x, y)/hypot(x, y)", "-y/hypot(x, y)/hypot(x, y)"),
  primitive(Inlined, "sinh", "x", "hyperbolic sine").with_slopes("cosh(x)"),
  primitive(Inlined, "cosh", "x", "hyperbolic cosine").with_slopes("sinh(x)"),
  primitive(Inlined, "tanh", "x", "hyperbolic tangent")
      .with_slopes("t = exp(real(x) < 0 ? 2*x : -2*x); 4*t/(1 + t)^2"),
  reciprocal("sech", "hyperbolic secant", "1/cosh(x)"),
  reciprocal("csch", "hyperbolic cosecant", "1/sinh(x)"),
  defined("coth", "x", "hyperbolic cotangent", "1/tanh(x)"),
  primitive(Called, "asinh arcsinh", "x", "inverse hyperbolic sine")
      .with_slopes("abs(x) > 1e9 ? (real(x) < 0 ? -1 : 1)/x : 1/sqrt(1 + x*x)"),
  primitive(Called, "acosh arccosh", "x", "inverse hyperbolic cosine")
      .with_slopes("1/(sqrt(x - 1)*sqrt(x + 1))"),
  primitive(Called, "atanh arctanh", "x", "inverse hyperbolic tangent")
      .with_slopes("1/((1 - x)*(1 + x))"),

  primitive(Inlined, "exp", "x", "exponential").with_slopes("f"),
  primitive(Inlined, "exp2", "x", "2^x").with_slopes("f*log(2)"),
  primitive(Inlined, "expm1", "x", "exp(x) - 1, accurate near 0")
      .with_slopes("exp(x)"),
  primitive(Inlined, "log ln", "x", "natural logarithm").with_slopes("1/x"),
  primitive(Inlined, "log2", "x", "logarithm to base 2").with_slopes("1/(x*log(2))"),
  primitive(Called, "log10", "x", "logarithm to base 10").with_slopes("1/(x*log(10))"),
  primitive(Called, "log1p", "x", "log(1 + x), accurate near 0")
      .with_slopes("1/(1 + x)"),
  primitive(Called, "logaddexp", "x, y", "log(exp(x) + exp(y)) without overflow").with_slopes("expit(x - y)", "expit(y - x)"),
  primitive(Inlined, "expit", "x", "1/(1 + exp(-x))").with_slopes("f*expit(-x)"),
  primitive(Instruction, "sqrt", "x", "square root").with_slopes("0.5/f"),
  primitive(Called, "cbrt", "x", "cube root").with_slopes("1/(3*f*f)"),
  primitive(Inlined, "pow", "x, y", "x^y", Form::Power),
  primitive(Inlined, "hypot", "x, y", "sqrt(x^2 + y^2) without overflow; takes more than two as well")
      .with_slopes("x/f", "y/f"),

  primitive(Instruction, "abs fabs Abs", "x", "absolute value").with_slopes("sign(x)"),
  defined("abs2", "x", "squared absolute value", "x*x").with_slopes("2*x"),
  defined("sign", "x", "-1, 0 or 1", "x > 0 ? 1 : x < 0 ? -1 : x + 0").with_slopes("0"),
  primitive(Instruction, "copysign", "x, y", "the size of x with the sign of y")
      .with_slopes("sign(x)*copysign(1, y)", "0"),
  defined("signbit", "x", "whether the sign is minus, as that of -0 is", "copysign(1, x) < 0"),
  primitive(Inlined, "nextafter", "x, y", "the next number after x towards y").with_slopes("1", "0"),
  primitive(Instruction, "floor", "x", "round down").with_slopes("0"),
  primitive(Instruction, "ceil ceiling", "x", "round up").with_slopes("0"),
  primitive(Instruction, "trunc", "x", "round towards zero").with_slopes("0"),
  primitive(Instruction, "round", "x", "round, halves away from zero").with_slopes("0"),
  primitive(Instruction, "rint", "x", "round, halves to even").with_slopes("0"),
  primitive(Inlined, "fround", "x", "round to the nearest float32").with_slopes("1"),
  defined("mod Mod", "x, y", "remainder with the sign of y", "x % y"),
  primitive(Called, "fmod", "x, y", "remainder with the sign of x")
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
  Function{"nansum", "v", "sum of the terms that are not NaN", Form::Reduction}.reducing(Total::Sum).with(kSkipsNan),
  Function{"nanmean", "v", "mean of the terms that are not NaN", Form::Reduction}.reducing(Total::Mean).with(kSkipsNan),
  Function{"nanmin", "v", "least term that is not NaN", Form::Reduction}.reducing(Total::Extreme, Fold::Least).with(kSkipsNan),
  Function{"nanmax", "v", "greatest term that is not NaN", Form::Reduction}.reducing(Total::Extreme, Fold::Greatest).with(kSkipsNan),
  Function{"var", "v", "variance of the components or terms, divided by their count", Form::Reduction}.reducing(Total::Variance),
  Function{"std", "v", "standard deviation, the root of var", Form::Reduction}.reducing(Total::Deviation),
  Function{"logsumexp", "v", "log(sum(exp(v))) without overflow", Form::Reduction}.reducing(Total::LogSumExp),
  Function{"integrate", "f", "integral over axes", Form::Reduction}.reducing(Total::Integral),
  Function{"cumsum", "v", "sum of the terms up to and including each", Form::Reduction}.reducing(Total::Sum).with(&Function::is_running),
  Function{"cumprod", "v", "running product", Form::Reduction}.reducing(Total::Product, Fold::Product).with(&Function::is_running),
  Function{"cummin", "v", "least term so far; passes NaN on", Form::Reduction}.reducing(Total::Extreme, Fold::Least).with(&Function::is_running),
  Function{"cummax", "v", "greatest term so far; passes NaN on", Form::Reduction}.reducing(Total::Extreme, Fold::Greatest).with(&Function::is_running),
  Function{"cumintegrate", "f", "integral from the start of an axis to each point", Form::Reduction}.reducing(Total::Integral).with(&Function::is_running),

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

  primitive(Inlined, "erf", "x", "error function").with_slopes("2/sqrt(pi)*exp(-x*x)"),
  special("erfc", "x", "1 - erf(x)").with_slopes("-2/sqrt(pi)*exp(-x*x)"),
  special("erfinv", "x", "inverse of erf").with_slopes("sqrt(pi)/2*exp(f*f)"),
  // The textbook slopes of these, such as 2*x*erfcx(x) - 2/sqrt(pi), cancel for a large x.
  special("erfcx", "x", "exp(x^2)*erfc(x)").with_slopes("erfcx_derivative(1, x)"),
  internal("erfcx_derivative", "n, x").with_slopes("", "erfcx_derivative(n + 1, x)"),
  special("dawsn dawson", "x", "Dawson's integral").with_slopes("dawsn_derivative(1, x)"),
  internal("dawsn_derivative", "n, x").with_slopes("", "dawsn_derivative(n + 1, x)"),
  defined("wofz", "x", "Faddeeva's function, exp(-x^2)*erfc(-1i*x)", "faddeeva(real(x), imag(x))").with(kComplex)
      .with_slopes("wofz_derivative(1, x)"),
  defined("wofz_derivative", "n, x", {}, "faddeeva_derivative(n, real(x), imag(x))").with(kComplex).with(kInternal)
      .with_slopes("", "wofz_derivative(n + 1, x)"),
  special("voigt_profile", "x, sigma, gamma", "a normal density convolved with a Cauchy density of half width gamma")
      .with_slopes("real(voigt_derivative(1, x, sigma, gamma))", "sigma*real(voigt_derivative(2, x, sigma, gamma))",
                   "-imag(voigt_derivative(1, x, sigma, gamma))"),
  internal("voigt_derivative", "n, x, sigma, gamma").with(kComplex)
      .with_slopes("", "voigt_derivative(n + 1, x, sigma, gamma)", "sigma*voigt_derivative(n + 2, x, sigma, gamma)",
                   "1i*voigt_derivative(n + 1, x, sigma, gamma)"),

  special("gamma tgamma", "x", "gamma function").with_slopes("f*digamma(x)"),
  special("lgamma gammaln", "x", "log(abs(gamma(x)))").with_slopes("digamma(x)"),
  special("digamma", "x", "derivative of log(gamma(x))").with_slopes("polygamma(1, x)"),
  special("polygamma", "n, x", "nth derivative of digamma").with_slopes("", "polygamma(n + 1, x)"),
  special("factorial", "x", "gamma(x + 1), but 0 below 0").with_slopes("x < 0 ? 0 : f*digamma(x + 1)"),
  special("binom binomial", "n, k", "binomial coefficient")
      .with_slopes("f*digamma_change(n - k + 1, k)", "f*digamma_change(k + 1, n - 2*k)"),
  special("beta", "a, b", "gamma(a)*gamma(b)/gamma(a + b)")
      .with_slopes("-f*digamma_change(a, b)", "-f*digamma_change(b, a)"),
  // digamma(x + h) - digamma(x), by Taylor's series where that would cancel.
  defined("digamma_change", "x, h", {}, "m = x + h/2; abs(h) < m/999.9 ? h*(polygamma(1, m) + h*h/24*polygamma(3, m)) : digamma(x + h) - digamma(x)")
      .with(kInternal),
  special("gammainc", "a, x", "regularised lower incomplete gamma function").with_slopes("", "gamma_density(a, x)"),
  special("gammaincc", "a, x", "1 - gammainc(a, x)").with_slopes("", "-gamma_density(a, x)"),
  internal("gamma_density", "a, x").with_slopes("", "x == 0 ? gamma_density(a - 1, x) - f : f*((a - 1 - x)/x)"),
  // exp(x) overflows before the slope does.
  special("expi Ei", "x", "exponential integral Ei").with_slopes("exp(x/2)*(exp(x/2)/x)"),
  special("exp1", "x", "exponential integral E1").with_slopes("-exp(-x)/x"),
  special("lambertw LambertW", "x", "the w with w*exp(w) = x; lambertw(x, -1) is the lower real branch")
      .with_slopes("exp(-f)/(1 + f)"),
  internal("lambertw_branch", "x, k").with_slopes("exp(-f)/(1 + f)", ""),
  special("ellipk elliptic_k", "x", "complete elliptic integral of the first kind, of the parameter m")
      .with_slopes("ellipk_derivative(1, x)"),
  internal("ellipk_derivative", "n, x").with_slopes("", "ellipk_derivative(n + 1, x)"),
  special("ellipe elliptic_e", "x", "complete elliptic integral of the second kind, of the parameter m")
      .with_slopes("ellipe_derivative(1, x)"),
  internal("ellipe_derivative", "n, x").with_slopes("", "ellipe_derivative(n + 1, x)"),

  special("j0 besselj0", "x", "Bessel function of the first kind, order 0").with_slopes("-j1(x)"),
  special("j1 besselj1", "x", "Bessel function of the first kind, order 1").with_slopes("(j0(x) - jn(2, x))/2"),
  special("jn", "n, x", "Bessel function of the first kind, of a whole order up to a million").with(kOrder)
      .with_slopes("", "(jn(n - 1, x) - jn(n + 1, x))/2"),
  special("jv besselj", "v, x", "Bessel function of the first kind").with(kOrder)
      .with_slopes("", "(jv_shifted(v, -1, x) - jv_shifted(v, 1, x))/2"),
  internal("jv_shifted", "v, k, x").with(kOrder).with_slopes("", "", "(jv_shifted(v, k - 1, x) - jv_shifted(v, k + 1, x))/2"),
  special("y0 bessely0", "x", "Bessel function of the second kind, order 0").with_slopes("-y1(x)"),
  special("y1 bessely1", "x", "Bessel function of the second kind, order 1").with_slopes("y0(x) - f/x"),
  special("yv bessely", "v, x", "Bessel function of the second kind").with(kOrder)
      .with_slopes("", "(yv_shifted(v, -1, x) - yv_shifted(v, 1, x))/2"),
  internal("yv_shifted", "v, k, x").with(kOrder).with_slopes("", "", "(yv_shifted(v, k - 1, x) - yv_shifted(v, k + 1, x))/2"),
  special("i0", "x", "modified Bessel function of the first kind, order 0").with_slopes("i1(x)"),
  special("i1", "x", "modified Bessel function of the first kind, order 1").with_slopes("i0(x)/2 + iv(2, x)/2"),
  special("iv besseli", "v, x", "modified Bessel function of the first kind").with(kOrder)
      .with_slopes("", "iv_shifted(v, -1, x)/2 + iv_shifted(v, 1, x)/2"),
  internal("iv_shifted", "v, k, x").with(kOrder).with_slopes("", "", "iv_shifted(v, k - 1, x)/2 + iv_shifted(v, k + 1, x)/2"),
  special("k0", "x", "modified Bessel function of the second kind, order 0").with_slopes("-k1(x)"),
  special("k1", "x", "modified Bessel function of the second kind, order 1").with_slopes("-k0(x) - f/x"),
  special("kv besselk", "v, x", "modified Bessel function of the second kind").with(kOrder)
      .with_slopes("", "-kv(v - 1, x)/2 - kv(v + 1, x)/2"),
  special("spherical_jn", "n, x", "spherical Bessel function of the first kind").with(kOrder)
      .with_slopes("", "(n*spherical_jn(abs(n - 1), x) - (n + 1)*spherical_jn(n + 1, x))/(2*n + 1)"),
  special("spherical_yn", "n, x", "spherical Bessel function of the second kind").with(kOrder)
      .with_slopes("", "(n*spherical_yn(abs(n - 1), x) - (n + 1)*spherical_yn(n + 1, x))/(2*n + 1)"),
  special("airyai", "x", "Airy function Ai").with_slopes("airyaiprime(x)"),
  special("airybi", "x", "Airy function Bi").with_slopes("airybiprime(x)"),
  special("airyaiprime", "x", "derivative of Ai").with_slopes("x*airyai(x)"),
  special("airybiprime", "x", "derivative of Bi").with_slopes("x*airybi(x)"),

  special("hermite eval_hermite", "n, x", "physicists' Hermite polynomial").with(kOrder).with_slopes("", "2*n*hermite(abs(n - 1), x)"),
  special("genlaguerre eval_genlaguerre assoc_laguerre", "n, alpha, x", "generalised Laguerre polynomial").with(kOrder)
      .with_slopes("", "", "-genlaguerre(n - 1, alpha + 1, x)"),
  defined("laguerre eval_laguerre", "n, x", "Laguerre polynomial", "genlaguerre(n, 0, x)"),
  special("legendre eval_legendre", "n, x", "Legendre polynomial").with(kOrder).with_slopes("", "gegenbauer(abs(n + 0.5) - 1.5, 1.5, x)"),
  special("chebyt eval_chebyt chebyshevt", "n, x", "Chebyshev polynomial of the first kind").with(kOrder)
      .with_slopes("", "abs(n)*gegenbauer(abs(n) - 1, 1, x)"),
  special("gegenbauer eval_gegenbauer", "n, alpha, x", "Gegenbauer polynomial").with(kOrder)
      .with_slopes("", "", "2*alpha*gegenbauer(n - 1, alpha + 1, x)"),
  special("lpmv", "m, n, x", "associated Legendre function of order m and degree n, with Condon and Shortley's phase").with(kOrder)
      // Gegenbauer's form is right at 1 and -1 too, and the recurrence does not overflow at high orders.
      .with_slopes("", "", R"(
    k = abs(m); l = abs(n + 0.5) - 0.5; s = (1 - x)*(1 + x)
    c = m < 0 ? 1/(2.0^k*factorial(k)*binom(l + k, 2*k)) : (-0.5)^k*factorial(2*k)/factorial(k)
    low = c*((2*k + 1)*s^(k/2)*gegenbauer(l - k - 1, k + 1.5, x) - (k == 0 ? 0 : k*x*s^(k/2 - 1)*gegenbauer(l - k, k + 0.5, x)))
    high = ((m == -l ? 0 : (l + m)*(l - m + 1)*lpmv(m - 1, l, x)) - lpmv(m + 1, l, x))/(2*sqrt(s))
    isnan(f) ? f : k <= 20 ? low : high)"),
  special("sph_harm_y", "n, m, theta, phi", "spherical harmonic of degree n and order m; theta is the polar angle").with(kOrder).with(kComplex)
      .with_slopes("", "", R"(
    turn = complex(cos(phi), sin(phi))
    up = sqrt(maximum((n - m)*(n + m + 1), 0))*sph_harm_y(n, m + 1, theta, phi)*conj(turn)
    down = sqrt(maximum((n + m)*(n - m + 1), 0))*sph_harm_y(n, m - 1, theta, phi)*turn
    (up - down)*polar_side(theta)/2)", "1i*m*f"),
  // It must know the precision, which a special function does not.
  primitive(Called, "polar_side", "x", {}).with(kInternal).with_slopes("0"),

  // What the complex forms call, on the parts of their argument.
  internal("faddeeva", "x, y").with(kComplex),
  internal("faddeeva_derivative", "n, x, y").with(kComplex),
  internal("complex_erf", "x, y").with(kComplex),
  internal("complex_erfc", "x, y").with(kComplex),
  internal("complex_gamma", "x, y").with(kComplex),
  internal("complex_polygamma", "n, x, y").with(kComplex),

  Function{"complex", "x, y", "x + y*1i", Form::Complex}.with(kComplex).with_slopes("1", "1i"),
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

const maths::Routine& routine_of(const Function& primitive, Type type) {
  // The interpreter asks at each point, so it must not wait for the library's lock.
  static std::array<std::array<std::atomic<const maths::Routine*>, 2>, kTable.size()> known{};
  const bool is_single = type == Type::F32;
  std::atomic<const maths::Routine*>& entry = known.at(row_of(primitive)).at(is_single ? 1 : 0);
  if (entry == nullptr) {
    const std::string_view name = primitive.name();
    entry = &maths::routine(name.substr(name.find('.') + 1),
                            is_single ? maths::Type::F32 : maths::Type::F64, primitive.arity());
  }
  return *entry;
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
