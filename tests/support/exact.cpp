#include "exact.hpp"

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

int logistic(mpfr_ptr out, mpfr_srcptr x, mpfr_srcptr /*y*/) {
  mpfr_neg(out, x, MPFR_RNDN);
  mpfr_exp(out, out, MPFR_RNDN);
  mpfr_add_ui(out, out, 1, MPFR_RNDN);
  return mpfr_ui_div(out, 1, out, MPFR_RNDN);
}

}  // namespace

std::vector<Subject> subjects() {
  return {{"exp(x)", of_x(mpfr_exp), 2},
          {"log(x)", of_x(mpfr_log), 2},
          {"sin(x)", of_x(mpfr_sin)},
          {"cos(x)", of_x(mpfr_cos)},
          {"tan(x)", of_x(mpfr_tan), 1},
          {"cot(x)", of_x(mpfr_cot)},
          {"sec(x)", of_x(mpfr_sec)},
          {"csc(x)", of_x(mpfr_csc)},
          {"asin(x)", of_x(mpfr_asin), 1},
          {"acos(x)", of_x(mpfr_acos), 1},
          {"atan(x)", of_x(mpfr_atan)},
          {"sinh(x)", of_x(mpfr_sinh)},
          {"cosh(x)", of_x(mpfr_cosh)},
          {"tanh(x)", of_x(mpfr_tanh)},
          {"sech(x)", of_x(mpfr_sech)},
          {"csch(x)", of_x(mpfr_csch)},
          {"coth(x)", of_x(mpfr_coth)},
          {"sinpi(x)", of_x(mpfr_sinpi)},
          {"cospi(x)", of_x(mpfr_cospi)},
          {"expit(x)", logistic},
          {"asinh(x)", of_x(mpfr_asinh), 1},
          {"acosh(x)", of_x(mpfr_acosh), 1},
          {"atanh(x)", of_x(mpfr_atanh), 1},
          {"exp2(x)", of_x(mpfr_exp2)},
          {"expm1(x)", of_x(mpfr_expm1)},
          {"log2(x)", of_x(mpfr_log2)},
          {"log10(x)", of_x(mpfr_log10), 1},
          {"log1p(x)", of_x(mpfr_log1p), 1},
          {"sqrt(x)", of_x(mpfr_sqrt), 0.5},
          {"cbrt(x)", of_x(mpfr_cbrt), 1},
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
          {"erfc(x)", of_x(mpfr_erfc), 2.4},
          {"gamma(x)", of_x(mpfr_gamma), 5},
          {"lgamma(x)", of_x(log_gamma), 2, 16},
          {"j0(x)", of_x(mpfr_j0), 2.5, 1},
          {"j1(x)", of_x(mpfr_j1), 2.5, 1},
          {"jn(3, x)", of_x(bessel_j3), 2.5, 1},
          {"y0(x)", of_x(mpfr_y0), 2.5, 1},
          {"y1(x)", of_x(mpfr_y1), 2.5, 1}};
}

}  // namespace support
