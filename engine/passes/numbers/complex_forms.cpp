#include "engine/passes/numbers/complex_forms.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace gridjit::passes {
namespace {

struct ComplexForm {
  std::string_view name;
  std::string_view definition;
};

struct Threshold {
  std::string_view name;
  double in_double;
  double in_single;
};

constexpr auto kThresholds = std::to_array<Threshold>({
    {"huge", 0x1p1020, 0x1p124},   // Past it, a sum of a few may overflow.
    {"tiny", 0x1p-960, 0x1p-100},  // Below it, a product may lose bits.
    {"lift", 0x1p200, 0x1p60},     // Takes what is tiny to safety; its root is exact.
    {"vast", 0x1p500, 0x1p60},     // Past it, a square may overflow.
    {"steep", 700, 85},            // Past it, exp may overflow.
    {"ulp", 0x1p-52, 0x1p-23},     // The step from 1 to the next number.
    {"slack", 0x1p-18, 0x1p-5},    // A relative error past which a derivative is not given.
    {"blur", 0x1p-48, 0x1p-19},    // A few roundings.
    {"flat", 20, 10},              // Past it, tanh is 1.
});

// Division is Smith's method. The inverse functions and tanh follow Kahan's "Branch Cuts for
// Complex Elementary Functions", in which the sign of a zero picks the side of a cut.
// Infinite arguments follow C's Annex G, on a side of a choice that finite ones skip.
// clang-format off
constexpr auto kForms = std::to_array<ComplexForm>({
  {"real", "x"},
  {"imag", "y"},
  {"conj", "complex(x, -y)"},
  {"arg", "atan2(y, x)"},
  {"abs", "hypot(x, y)"},
  {"abs2", "x*x + y*y"},
  {"sign", R"(
    m = abs(x) + abs(y); p = z*(m > huge ? 0.25 : m < tiny ? lift : 1); q = p/abs(p); t = real(q) + imag(q)
    rare = z == 0 ? z : isinf(x) != isinf(y) ? complex(copysign(isinf(x), x), copysign(isinf(y), y)) : q
    t != t ? rare : q)"},
  {"isnan", "z != z"},
  {"isinf", "isinf(x) or isinf(y)"},
  {"isfinite", "isfinite(x) and isfinite(y)"},
  // Here p is the result by parts. An infinity counts as its direction, and a NaN beside it as 0.
  {"*", R"(
    x = real(z); y = imag(z); u = real(w); v = imag(w); j = isinf(z); k = isinf(w)
    a = copysign(j ? isinf(x) : x == x ? x : 0, x); b = copysign(j ? isinf(y) : y == y ? y : 0, y)
    c = copysign(k ? isinf(u) : u == u ? u : 0, u); d = copysign(k ? isinf(v) : v == v ? v : 0, v)
    isnan(real(p)) and isnan(imag(p)) and (j or k) ? complex(a*c - b*d, a*d + b*c)*inf : p)"},
  {"/", R"(
    top = abs(x) + abs(y); s = top > huge ? 0.25 : top < tiny ? lift : 1
    bottom = abs(u) + abs(v); t = bottom > huge ? 0.25 : bottom < tiny ? lift : 1
    p = abs(u) >= abs(v)
    a = (p ? x : y)*s; b = (p ? y : x)*s; c = (p ? u : v)*t; d = (p ? v : u)*t
    r = d/c
    k = t*(top > huge ? 4 : top < tiny ? 1/lift : 1)
    q = complex(a + b*r, p ? b - a*r : a*r - b)/(c + d*r)*k; i = isinf(z); j = isinf(w)
    a = i ? copysign(isinf(x), x) : x/4; b = i ? copysign(isinf(y), y) : y/4
    c = j ? copysign(isinf(u), u) : u; d = j ? copysign(isinf(v), v) : v
    e = w == 0 ? z*copysign(inf, u) : i == j ? q : complex(a*c + b*d, b*c - a*d)*(i ? inf : 0)
    isnan(real(q)) ? (isnan(imag(q)) ? e : q) : q)"},
  {"sqrt", R"(
    m = abs(x) + abs(y); s = m > huge ? 0.25 : m < tiny ? lift : 1
    t = sqrt((abs(x)*s + hypot(x*s, y*s))/2)*(m > huge ? 2 : m < tiny ? 1/sqrt(lift) : 1)
    o = t == 0 ? 0 : abs(y)/(2*t)
    isinf(y) ? complex(inf, y) : complex(x >= 0 ? t : o, copysign(x >= 0 ? o : t, y)))"},
  {"pow", R"(
    l = log(z); m = v == 0 and isfinite(abs(z)) ? abs(z)^u : exp(real(w*l)); turn = imag(w*l)
    p = complex(m*cos(turn), turn == 0 ? turn : m*sin(turn))
    p = isfinite(turn) or m != 0 and m != inf ? p : complex(m, m*0)
    z != 0 ? p : w == 0 ? 1 : u > 0 ? 0 : complex(u < 0 ? inf : nan, nan))"},

  // In these, `a` is NaN wherever the usual formula will not do, so one test serves for all.
  {"exp", R"(
    m = exp(x > steep ? x/2 : x); k = x > steep ? m : 1; c = cos(y)
    a = (x > steep ? nan : m)*c; b = m*sin(y)
    rare = c != c and isinf(x) ? complex(m, m*copysign(0, y)) : complex(m*c*k, y == 0 ? y : b*k)
    a != a ? rare : complex(a, b))"},
  {"exp2", R"(
    m = exp2(x > steep ? x/2 : x); k = x > steep ? m : 1; t = y*log(2); c = cos(t)
    a = (x > steep ? nan : m)*c; b = m*sin(t)
    rare = c != c and isinf(x) ? complex(m, m*copysign(0, y)) : complex(m*c*k, y == 0 ? y : b*k)
    a != a ? rare : complex(a, b))"},
  {"expm1", "p = exp(z); complex(abs(x) > 1 ? real(p) - 1 : expm1(x)*cos(y) - 2*sin(y/2)^2, imag(p))"},
  {"log", R"(
    a = maximum(abs(x), abs(y)); b = minimum(abs(x), abs(y))
    s = a > huge ? 0.25 : a < tiny ? lift : 1
    far = log(hypot(x*s, y*s)) - (a > huge ? log(0.25) : a < tiny ? log(lift) : 0)
    complex(0.5 < a < 2 ? log1p((a - 1)*(a + 1) + b*b)/2 : far, atan2(y, x)))"},
  {"log2", "log(z)/log(2)"},
  {"log10", "log(z)/log(10)"},
  {"log1p", "p = log(1 + z); complex(abs(x) + abs(y) < 0.5 ? log1p(x*(2 + x) + y*y)/2 : real(p), imag(p))"},

  {"sinh", R"(
    far = abs(x) > steep; k = exp(far ? abs(x)/2 : 0); c = cos(y); s = sin(y)
    a = (far ? nan : sinh(x))*c; b = cosh(x)*s
    rare = complex(c != c and (x == 0 or isinf(x)) ? x : far ? copysign(k/2, x)*c*k : a,
                   y == 0 ? y : far ? k/2*s*k : b)
    a != a ? rare : complex(a, b))"},
  {"cosh", R"(
    far = abs(x) > steep; k = exp(far ? abs(x)/2 : 0); c = cos(y); s = sin(y)
    a = (far ? nan : cosh(x))*c; b = sinh(x)*s
    rare = complex(c != c and isinf(x) ? inf : far ? k/2*c*k : a,
                   y == 0 ? y*copysign(1, x) : c != c and x == 0 ? x : far ? copysign(k/2, x)*s*k : b)
    a != a ? rare : complex(a, b))"},
  {"tanh", R"(
    t = tan(y); b = 1 + t*t; s = sinh(x); d = 1 + b*s*s
    rare = complex(isinf(x) ? copysign(1, x) : x == 0 ? x : nan, isinf(x) or y == 0 ? copysign(0, y) : nan)
    p = abs(x) > flat ? complex(copysign(1, x), 4*t/b*exp(-2*abs(x))) : complex(b*sqrt(1 + s*s)*s/d, t/d)
    d == d ? p : rare)"},
  {"sin", "p = sinh(complex(-y, x)); complex(imag(p), -real(p))"},
  {"cos", "cosh(complex(-y, x))"},
  {"tan", "p = tanh(complex(-y, x)); complex(imag(p), -real(p))"},

  {"asin", R"(
    p = sqrt(1 - z); q = sqrt(1 + z); far = abs(x) > vast or abs(y) > vast
    size = far ? log(hypot(x/2, y/2)) + log(4) : asinh(imag(conj(p)*q))
    complex(x == 0 ? x : atan2(x, far ? abs(y) : real(p*q)), copysign(size, y)))"},
  {"acos", R"(
    p = sqrt(1 - z); q = sqrt(1 + z); far = abs(x) > vast or abs(y) > vast
    size = far ? log(hypot(x/2, y/2)) + log(4) : asinh(imag(conj(p)*q))
    complex(x == 0 ? pi/2 : far ? atan2(abs(y), x) : 2*atan2(real(p), real(q)), -copysign(size, y)))"},
  {"atanh", R"(
    a = abs(x); h = hypot(x/2, y/2); far = h > vast
    near = a == 1 and abs(y) < 1/vast ? (log(2) - log(abs(y)))/2 : log1p(4*a/((1 - a)^2 + y*y))/4
    size = isinf(h) or x == 0 ? 0 : far ? a/4/h/h : near
    complex(copysign(size, x), far and y == y ? copysign(pi/2, y) : atan2(2*y, (1 - a)*(1 + a) - y*y)/2))"},
  {"asinh", "p = asin(complex(-y, x)); complex(imag(p), -real(p))"},
  {"acosh", "p = acos(z); complex(abs(imag(p)), copysign(real(p), y))"},
  {"atan", "p = atanh(complex(-y, x)); complex(imag(p), -real(p))"},

  {"erf", "complex_erf(x, y)"},
  {"erfc", "complex_erfc(x, y)"},
  {"erfcx", "faddeeva(-y, x)"},
  {"erfcx_derivative", "1i^x*faddeeva_derivative(x, -v, u)"},
  {"gamma", "complex_gamma(x, y)"},
  {"digamma", "complex_polygamma(0, x, y)"},
  {"polygamma", "complex_polygamma(y == 0 ? x : nan, u, v)"},
});

// These have no complex derivative, so each is the change of its value as z changes by w.
constexpr auto kTangents = std::to_array<ComplexForm>({
  {"real", "real(w)"},
  {"imag", "imag(w)"},
  {"conj", "conj(w)"},
  {"arg", "imag(w/z)"},
  {"abs", "real(conj(sign(z))*w)"},
  {"abs2", "2*real(conj(z)*w)"},
  {"sign", "1i*sign(z)*imag(w/z)"},
});
// clang-format on

}  // namespace

std::string_view complex_form_of(std::string_view name) {
  const auto* found = std::ranges::find(kForms, name, &ComplexForm::name);
  return found == kForms.end() ? std::string_view() : found->definition;
}

std::string_view tangent_form_of(std::string_view name) {
  const auto* found = std::ranges::find(kTangents, name, &ComplexForm::name);
  return found == kTangents.end() ? std::string_view() : found->definition;
}

double threshold(std::string_view name, ir::Type type) {
  const auto* found = std::ranges::find(kThresholds, name, &Threshold::name);
  if (found == kThresholds.end()) throw std::logic_error("gridjit: no such threshold");
  return type == ir::Type::F32 ? found->in_single : found->in_double;
}

}  // namespace gridjit::passes
