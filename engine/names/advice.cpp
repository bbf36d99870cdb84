#include "engine/names/advice.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/format.h>

#include "engine/names/vocabulary.hpp"

namespace gridjit::names {
namespace {

struct Advice {
  std::string_view names;  ///< Separated by spaces.
  std::string_view text;
};

// tests/python/test_numpy_names.py evaluates each lone "write ..." against the library's function.
// clang-format off
constexpr auto kFunctionAdvice = std::to_array<Advice>({
  {"int", "it truncates in some languages and rounds in others; write trunc(x) or round(x)"},
  {"float double float64 Float64", "write 1.0*x"},
  {"float32 Float32", "to round a value to single precision, write fround(x)"},
  {"range arange", "a range stands only in a reduction, as in sum(n for n in range(8)); otherwise give an axis"},
  {"array asarray", "a vector is written [a, b], and an array is given as an input"},
  {"clip", "write clamp(x, lo, hi)"},
  {"power float_power", "write pow(x, y)"},
  {"absolute", "write abs(x)"},
  {"conjugate", "write conj(x)"},
  {"re Re creal", "write real(x)"},
  {"im Im cimag", "write imag(x)"},
  {"phase carg", "write arg(x)"},
  {"fix", "write trunc(x)"},
  {"sgn", "write sign(x)"},
  {"around nearbyint", "write rint(x)"},
  {"amin", "write min(u)"},
  {"amax", "write max(u)"},
  {"sqr", "did you mean 'sqrt'? For a square, write x^2"},
  {"square", "write x^2"},
  {"cube", "write x^3"},
  {"recip reciprocal", "write 1/x"},
  {"rsqrt", "write 1/sqrt(x)"},
  {"exp10", "write 10^x"},
  {"floor_divide fld", "write x // y"},
  {"rem", "write fmod(x, y) for the sign of x, or mod(x, y) for the sign of y"},
  {"remainder", "NumPy's is mod(x, y); that of C and of Python's math is x - y*rint(x/y)"},
  {"modf", "the whole part is trunc(x), and the rest is x - trunc(x)"},
  {"ldexp scalbn", "write x*2^n"},
  {"sind", "write sin(x*pi/180)"},
  {"cosd", "write cos(x*pi/180)"},
  {"tand", "write tan(x*pi/180)"},
  {"cis", "write exp(1i*x)"},
  {"sinc", "it has two meanings; for NumPy's sin(pi*x)/(pi*x) use np.sinc(x), and for SymPy's sin(x)/x use spherical_jn(0, x)"},
  {"acot", "write atan(1/x)"},
  {"asec", "write acos(1/x)"},
  {"acsc", "write asin(1/x)"},
  {"acoth", "write atanh(1/x)"},
  {"asech", "write acosh(1/x)"},
  {"acsch", "write asinh(1/x)"},
  {"logit", "write log(x/(1 - x))"},
  {"loggamma", "for x > 0 it is lgamma(x)"},
  {"psi", "a function is defined as psi(x) = ..., and SciPy's psi is digamma(x)"},
  {"trigamma", "write polygamma(1, x)"},
  {"yn", "for the cylindrical function of SciPy and C use yv(n, x), and for SymPy's spherical one spherical_yn(n, x)"},
  {"kn", "it is kv(n, x)"},
  {"airy", "the functions are airyai, airybi, airyaiprime and airybiprime"},
  {"comb", "for whole 0 <= k <= n it is binom(n, k)"},
  {"assoc_legendre", "SymPy's assoc_legendre(n, m, x) is lpmv(m, n, x)"},
  {"sph_harm Ynm", "sph_harm_y(n, m, theta, phi) takes the degree first, and the polar angle before the azimuth"},
  {"chebyu eval_chebyu chebyshevu", "it is gegenbauer(n, 1, x)"},
  {"erfi", "write 2/sqrt(pi)*exp(x^2)*dawsn(x)"},
  {"logical_xor", "write (x != 0) != (y != 0)"},
  {"xor", "write bitxor(i, j) for integers, or (a) != (b) for truth values"},
  {"bitwise_and", "write bitand(i, j)"},
  {"bitwise_or", "write bitor(i, j)"},
  {"bitwise_xor", "write bitxor(i, j)"},
  {"count_nonzero nnz", "write sum(u != 0)"},
  {"Piecewise piecewise", "a choice is written c1 ? a : c2 ? b : d"},
  {"length numel shape", "len(u) and size(u, d) are extents, and norm(v) is the Euclidean length of a vector"},
  {"And Or Not Eq Ne", "these are the operators and, or, not, == and !="},
  {"Rational", "write x/y"},
  {"Sum Product", "a series is written sum(1/n^2 for n in range(1, m + 1)), and a product likewise with prod"},
  {"gradient", "grad(f) is the exact gradient of a formula, and a difference of elements is a stencil, as in d[i] = (u[i+1] - u[i-1])/2"},
  {"roll circshift", "shift a periodic subscript, as in v[i] = u[wrap(i-1)]"},
  {"matmul einsum", "name the indices, as in c[i,k] = sum(a[i,j]*b[j,k] for j)"},
});

constexpr auto kValueAdvice = std::to_array<Advice>({
  {"I im i j", "the imaginary unit is 1i"},
  {"E", "Euler's number is e"},
  {"oo Infinity", "infinity is inf"},
  {"None", "for a bound that is left out, write inf or -inf"},
  {"eps", "the spacing of doubles at 1 is DBL_EPSILON"},
});

constexpr auto kSubscriptAdvice = std::to_array<Advice>({
  {"end", "the last element is u[-1], and the one before it u[-2]"},
  {"begin", "the first element is u[0]"},
  {"None newaxis", "to add a dimension, name the indices, as in v[i,j] = a[i]*b[j]"},
});

/// The names are built-ins, with the count of arguments after a slash.
constexpr auto kArgumentAdvice = std::to_array<Advice>({
  {"log/2", "the base comes last in Python and first in Julia, so write log(x)/log(base) or math.log(x, base)"},
  {"round/2 rint/2", "for n decimals, write rint(x*10^n)/10^n"},
  {"heaviside/1", "Heaviside(x) is 1/2 at 0, and step(x) is 1 there"},
  {"diff/1", "a difference of elements is a stencil, as in d[i] = u[i+1] - u[i]"},
  {"div/2", "it is the divergence; for a quotient, write a // b to round down or trunc(a/b) to round towards zero"},
  {"size/1", "len(u) is the extent of the first dimension"},
  {"integrate/2 integrate/4", "it runs over whole axes, as in integrate(f for x)"},
  {"if/1", "there are no masks or lists of positions; choose a value at each point, or count with sum(c)"},
  {"sign/2", "Fortran's is copysign(x, y)"},
  {"rand/1 rand/2 randn/1 randn/2", "it draws for each point of the grid, so give an axis for the count"},
});
// clang-format on

// Functions of NumPy, SciPy, SymPy, Julia, C or MATLAB that are a slip away from a built-in's name.
constexpr std::string_view kLookAlikes =
    "isin i0e i1e k0e k1e ive kve jve yve expn ellipj ellipkm1 betaln erfcinv";

std::string_view find_advice(std::span<const Advice> table, std::string_view name) {
  const auto found = std::ranges::find_if(table, [&](const Advice& advice) {
    return std::ranges::count(ir::words(advice.names), name) > 0;
  });
  return found == table.end() ? std::string_view() : found->text;
}

}  // namespace

std::string_view advice_for_function(std::string_view name) {
  return find_advice(kFunctionAdvice, name);
}

bool is_function_elsewhere(std::string_view name) {
  return std::ranges::count(ir::words(kLookAlikes), name) > 0;
}

std::string_view advice_for_value(std::string_view name) { return find_advice(kValueAdvice, name); }

std::string_view advice_for_subscript(std::string_view name) {
  return find_advice(kSubscriptAdvice, name);
}

std::string advice_for_arguments(const ir::Function& function, std::size_t count) {
  if (!function.can_reduce() || count < 2 || function.name() == "integrate")
    return std::string(find_advice(kArgumentAdvice, fmt::format("{}/{}", function.name(), count)));
  return fmt::format(
      "to combine several values, write {0}({1}); to reduce along one dimension, name its index, "
      "as in v[j] = {0}(u[i,j] for i) for the first",
      function.name(), function.is_variadic() ? "a, b" : "[a, b]");
}

}  // namespace gridjit::names
