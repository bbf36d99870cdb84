#include "engine/lower/complex_forms.hpp"

#include <algorithm>
#include <array>

namespace gridjit::lower {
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
    {"flat", 20, 10},              // Past it, tanh is 1.
});

// Division is Smith's method. The inverse functions and tanh follow Kahan's "Branch Cuts for
// Complex Elementary Functions", in which the sign of a zero picks the side of a cut.
// clang-format off
constexpr auto kForms = std::to_array<ComplexForm>({
  {"real", "x"},
  {"imag", "y"},
  {"conj", "complex(x, -y)"},
  {"arg", "atan2(y, x)"},
  {"abs", "hypot(x, y)"},
  {"abs2", "x*x + y*y"},
  {"sign", "m = abs(x) + abs(y); p = z*(m > huge ? 0.25 : m < tiny ? lift : 1); z == 0 ? z : p/abs(p)"},
  {"isnan", "z != z"},
  {"isinf", "isinf(x) or isinf(y)"},
  {"isfinite", "isfinite(x) and isfinite(y)"},
  {"/", R"(
    top = abs(x) + abs(y); s = top > huge ? 0.25 : top < tiny ? lift : 1
    bottom = abs(u) + abs(v); t = bottom > huge ? 0.25 : bottom < tiny ? lift : 1
    p = abs(u) >= abs(v)
    a = (p ? x : y)*s; b = (p ? y : x)*s; c = (p ? u : v)*t; d = (p ? v : u)*t
    r = c == 0 ? 0 : isinf(d) ? copysign(1, c)*copysign(1, d) : d/c
    k = t*(top > huge ? 4 : top < tiny ? 1/lift : 1)
    complex(a + b*r, p ? b - a*r : a*r - b)/(c + d*r)*k)"},
  {"sqrt", R"(
    m = abs(x) + abs(y); s = m > huge ? 0.25 : m < tiny ? lift : 1
    t = sqrt((abs(x)*s + hypot(x*s, y*s))/2)*(m > huge ? 2 : m < tiny ? 1/sqrt(lift) : 1)
    o = t == 0 ? 0 : abs(y)/(2*t)
    isinf(y) ? complex(inf, y) : complex(x >= 0 ? t : o, copysign(x >= 0 ? o : t, y)))"},
  {"pow", R"(
    l = log(z); m = v == 0 and isfinite(abs(z)) ? abs(z)^u : exp(real(w*l)); turn = imag(w*l)
    p = complex(m*cos(turn), turn == 0 ? turn : m*sin(turn))
    z != 0 ? p : w == 0 ? 1 : u > 0 ? 0 : complex(u < 0 ? inf : nan, nan))"},

  {"exp", R"(
    m = exp(x > steep ? x/2 : x); k = x > steep ? m : 1
    complex(m*cos(y)*k, y == 0 ? y : m*sin(y)*k))"},
  {"exp2", R"(
    m = exp2(x > steep ? x/2 : x); k = x > steep ? m : 1; t = y*log(2)
    complex(m*cos(t)*k, y == 0 ? y : m*sin(t)*k))"},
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
    far = abs(x) > steep; k = exp(far ? abs(x)/2 : 0)
    s = far ? copysign(k/2, x) : sinh(x); c = far ? k/2 : cosh(x)
    complex(s*cos(y)*k, y == 0 ? y : c*sin(y)*k))"},
  {"cosh", R"(
    far = abs(x) > steep; k = exp(far ? abs(x)/2 : 0)
    s = far ? copysign(k/2, x) : sinh(x); c = far ? k/2 : cosh(x)
    complex(c*cos(y)*k, y == 0 ? y*copysign(1, x) : s*sin(y)*k))"},
  {"tanh", R"(
    t = tan(y); b = 1 + t*t; s = sinh(x); d = 1 + b*s*s
    abs(x) > flat ? complex(copysign(1, x), 4*t/b*exp(-2*abs(x)))
                  : complex(b*sqrt(1 + s*s)*s/d, t/d))"},
  {"sin", "p = sinh(complex(-y, x)); complex(imag(p), -real(p))"},
  {"cos", "cosh(complex(-y, x))"},
  {"tan", "p = tanh(complex(-y, x)); complex(imag(p), -real(p))"},

  {"asin", R"(
    p = sqrt(1 - z); q = sqrt(1 + z); far = abs(x) + abs(y) > vast
    size = far ? log(hypot(x/2, y/2)) + log(4) : asinh(imag(conj(p)*q))
    complex(atan2(x, far ? abs(y) : real(p*q)), copysign(size, y)))"},
  {"acos", R"(
    p = sqrt(1 - z); q = sqrt(1 + z); far = abs(x) + abs(y) > vast
    size = far ? log(hypot(x/2, y/2)) + log(4) : asinh(imag(conj(p)*q))
    complex(far ? atan2(abs(y), x) : 2*atan2(real(p), real(q)), -copysign(size, y)))"},
  {"atanh", R"(
    a = abs(x); h = hypot(x/2, y/2); far = h > vast
    near = a == 1 and abs(y) < 1/vast ? (log(2) - log(abs(y)))/2 : log1p(4*a/((1 - a)^2 + y*y))/4
    size = isinf(h) ? 0 : far ? a/4/h/h : near
    complex(copysign(size, x), far ? copysign(pi/2, y) : atan2(2*y, (1 - a)*(1 + a) - y*y)/2))"},
  {"asinh", "p = asin(complex(-y, x)); complex(imag(p), -real(p))"},
  {"acosh", "p = acos(z); complex(abs(imag(p)), copysign(real(p), y))"},
  {"atan", "p = atanh(complex(-y, x)); complex(imag(p), -real(p))"},
});

// These have no complex derivative, so each is the change of its value as z changes by w.
constexpr auto kTangents = std::to_array<ComplexForm>({
  {"real", "real(w)"},
  {"imag", "imag(w)"},
  {"conj", "conj(w)"},
  {"arg", "z == 0 and w == 0 ? 0 : imag(w/z)"},
  {"abs", "z == 0 ? real(sqrt(z)) : real(conj(sign(z))*w)"},
  {"abs2", "2*real(conj(z)*w)"},
  {"sign", "z == 0 ? 0 : 1i*sign(z)*imag(w/z)"},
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

std::optional<double> find_threshold(std::string_view name, ir::Type type) {
  const auto* found = std::ranges::find(kThresholds, name, &Threshold::name);
  if (found == kThresholds.end()) return std::nullopt;
  return type == ir::Type::F32 ? found->in_single : found->in_double;
}

}  // namespace gridjit::lower
