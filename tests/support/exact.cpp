#include "exact.hpp"

#include "backend.hpp"

namespace support {
namespace {

Exact of_x(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t)) {
  return [=](mpfr_ptr out, mpfr_srcptr x, mpfr_srcptr) { return function(out, x, MPFR_RNDN); };
}

Exact of_both(int (*function)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t)) {
  return [=](mpfr_ptr out, mpfr_srcptr x, mpfr_srcptr y) { return function(out, x, y, MPFR_RNDN); };
}

Exact power(long n) {
  return
      [=](mpfr_ptr out, mpfr_srcptr x, mpfr_srcptr) { return mpfr_pow_si(out, x, n, MPFR_RNDN); };
}

int log_gamma(mpfr_ptr out, mpfr_srcptr x, mpfr_rnd_t rounding) {
  int sign = 0;
  return mpfr_lgamma(out, &sign, x, rounding);
}

int bessel_j3(mpfr_ptr out, mpfr_srcptr x, mpfr_rnd_t rounding) {
  return mpfr_jn(out, 3, x, rounding);
}

}  // namespace

std::vector<Subject> subjects() {
  // CUDA's guide gives Bessel functions an absolute error of 5e-12 in double, 2.2e-6 in single.
  const double bessel = backend().device.is_cuda() && !backend().is_stand_in ? 25000 : 8;
  return {{"exp(x)", of_x(mpfr_exp), 2},
          {"log(x)", of_x(mpfr_log), 2},
          {"sin(x)", of_x(mpfr_sin)},
          {"cos(x)", of_x(mpfr_cos)},
          {"tan(x)", of_x(mpfr_tan)},
          {"cot(x)", of_x(mpfr_cot)},
          {"sec(x)", of_x(mpfr_sec)},
          {"csc(x)", of_x(mpfr_csc)},
          {"asin(x)", of_x(mpfr_asin)},
          {"acos(x)", of_x(mpfr_acos)},
          {"atan(x)", of_x(mpfr_atan)},
          {"sinh(x)", of_x(mpfr_sinh)},
          {"cosh(x)", of_x(mpfr_cosh)},
          {"tanh(x)", of_x(mpfr_tanh)},
          {"asinh(x)", of_x(mpfr_asinh)},
          {"acosh(x)", of_x(mpfr_acosh)},
          {"atanh(x)", of_x(mpfr_atanh)},
          {"exp2(x)", of_x(mpfr_exp2)},
          {"expm1(x)", of_x(mpfr_expm1)},
          {"log2(x)", of_x(mpfr_log2)},
          {"log10(x)", of_x(mpfr_log10)},
          {"log1p(x)", of_x(mpfr_log1p)},
          {"sqrt(x)", of_x(mpfr_sqrt), 0.5},
          {"cbrt(x)", of_x(mpfr_cbrt)},
          {"erf(x)", of_x(mpfr_erf)},
          {"atan2(x, y)", of_both(mpfr_atan2)},
          {"hypot(x, y)", of_both(mpfr_hypot)},
          {"x^y", of_both(mpfr_pow)},
          {"fmod(x, y)", of_both(mpfr_fmod), 0},
          {"floor(x)", of_x(mpfr_rint_floor), 0},
          {"ceil(x)", of_x(mpfr_rint_ceil), 0},
          {"trunc(x)", of_x(mpfr_rint_trunc), 0},
          {"round(x)", of_x(mpfr_rint_round), 0},
          {"rint(x)", of_x(mpfr_rint_roundeven), 0},
          {"abs(x)", of_x(mpfr_abs), 0},
          {"abs2(x)", of_x(mpfr_sqr), 0.5},
          {"x^3", power(3)},
          {"x^-2", power(-2)},
          {"x^16", power(16), 16},
          {"x^-8", power(-8), 16},
          {"erfc(x)", of_x(mpfr_erfc), 5},
          {"gamma(x)", of_x(mpfr_gamma), 10},
          {"lgamma(x)", of_x(log_gamma), 8, 16},
          {"j0(x)", of_x(mpfr_j0), bessel, 1},
          {"j1(x)", of_x(mpfr_j1), bessel, 1},
          {"jn(3, x)", of_x(bessel_j3), bessel, 1},
          {"y0(x)", of_x(mpfr_y0), bessel, 1},
          {"y1(x)", of_x(mpfr_y1), bessel, 1}};
}

}  // namespace support
