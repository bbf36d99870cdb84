// Each function against MPFR, over its whole range and in both precisions.
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "tests/support/exact.hpp"
#include "tests/support/hard_arguments.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

template <class Real>
double error_in_ulps(const Subject& subject, double x, double y, double actual) {
  using Limits = std::numeric_limits<Real>;
  mpfr_t a, b, exact;
  mpfr_inits2(100, a, b, exact, static_cast<mpfr_ptr>(nullptr));
  mpfr_set_d(a, x, MPFR_RNDN);
  mpfr_set_d(b, y, MPFR_RNDN);
  subject.exact(exact, a, b);
  const long double right = mpfr_get_ld(exact, MPFR_RNDN);
  mpfr_clears(a, b, exact, static_cast<mpfr_ptr>(nullptr));
  if (std::isnan(right) || std::isnan(actual))
    return std::isnan(right) == std::isnan(actual) ? 0 : INFINITY;
  const bool signs_differ = std::signbit(right) != std::signbit(actual);
  if (right == 0 && signs_differ && subject.least_scale == 0) return INFINITY;
  // Infinity counts as the number after the largest.
  const long double past = std::ldexp(1.0L, Limits::max_exponent);
  const auto bounded = [&](long double value) { return std::clamp(value, -past, past); };
  const long double scale = std::clamp<long double>(
      std::abs(right), std::max<double>(Limits::min(), subject.least_scale), Limits::max());
  return static_cast<double>(std::abs(bounded(actual) - bounded(right)) /
                             std::ldexp(1.0L, std::ilogb(scale) + 1 - Limits::digits));
}

}  // namespace

TEMPLATE_TEST_CASE("functions are within their stated error", "[accuracy]", double, float) {
  const double samples = count_samples();
  for (const Subject& subject : subjects()) {
    const bool is_binary = subject.is_binary();
    const double count = is_binary                 ? 2 * std::sqrt(samples)
                         : subject.least_scale > 0 ? samples / 10
                                                   : samples;
    const Values xs = hard_arguments<TestType>(static_cast<std::size_t>(count), 1);
    const Values ys = is_binary ? hard_arguments<TestType>(xs.size(), 2) : Values{0};
    const Values results = values(subject.formula, {{"x", xs}, {"y", ys}}, {},
                                  {.precision = precision_of(dtype_of<TestType>())});
    double worst = 0;
    std::string place;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const double x = xs[i / ys.size()];
      const double y = ys[i % ys.size()];
      const double error = error_in_ulps<TestType>(subject, x, y, results[i]);
      if (error <= worst) continue;
      worst = error;
      place = fmt::format("x = {}, y = {}: {}", x, y, results[i]);
    }
    report_error(dtype_of<TestType>(), subject.formula, worst);
    CAPTURE(subject.formula, place);
    CHECK(worst <= subject.ulps);
  }
}

TEST_CASE("square roots are rounded correctly, even next to a tie") {
  Values xs;
  Random random(3);
  for (int i = 0; i < 20000; ++i) {
    // The root of 1 + k 2^-52 is just below a tie for odd k, and so are those of these squares.
    const long double tie =
        std::ldexp(static_cast<long double>(2 * random.whole(1LL << 52, (1LL << 53) - 1) + 1), -54);
    const int scale = 2 * static_cast<int>(random.whole(-535, 510));
    xs.push_back(
        std::ldexp(i % 100 == 0 ? 1 + i / 100.0 * 0x1p-52 : static_cast<double>(tie * tie), scale));
  }
  Values roots = xs;
  for (double& root : roots) root = std::sqrt(root);
  CHECK_SAME(values("sqrt(x)", {{"x", xs}}), roots);
}

TEMPLATE_TEST_CASE("powers that the format holds are exact", "", double, float) {
  Values bases;
  Values exponents;
  Values powers;
  for (double base = -300; base <= 300; base += 0.5) {
    double power = 1;
    for (int n = 0; n < 40 && std::abs(power) * std::exp2(n) <
                                  std::exp2(std::numeric_limits<TestType>::digits);
         ++n, power *= base) {
      bases.insert(bases.end(), {base, base * base});
      exponents.insert(exponents.end(), {1.0 * n, 0.5 * n});
      powers.insert(powers.end(), {power, std::abs(power)});
    }
  }
  CHECK_SAME(values("x^y", {}, {{"x", on_device(bases)}, {"y", on_device(exponents)}},
                    {.precision = precision_of(dtype_of<TestType>())}),
             powers);
}

TEMPLATE_TEST_CASE("logarithms of powers, exp2, roots of cubes and factorials are exact", "",
                   double, float) {
  using Limits = std::numeric_limits<TestType>;
  const auto check = [](const char* formula, int first, int last, const auto& argument,
                        const auto& result) {
    Values xs;
    Values expected;
    for (int n = first; n <= last; ++n) {
      xs.push_back(static_cast<TestType>(argument(n)));
      expected.push_back(static_cast<TestType>(result(n)));
    }
    CAPTURE(formula);
    CHECK_SAME(values(formula, {{"x", xs}}, {}, {.precision = precision_of(dtype_of<TestType>())}),
               expected);
  };
  const auto same = [](int n) { return n; };
  const auto power_of_two = [](int n) { return std::ldexp(1.0, n); };
  const int least = Limits::min_exponent - Limits::digits;
  check("exp2(x)", least, Limits::max_exponent - 1, same, power_of_two);
  check("2^x", least, Limits::max_exponent - 1, same, power_of_two);
  check("log2(x)", least, Limits::max_exponent - 1, power_of_two, same);
  check(
      "log10(x)", Limits::min_exponent10, Limits::max_exponent10,
      [](int n) { return std::stod(fmt::format("1e{}", n)); }, same);
  check("cbrt(x)", -255, 255, [](int n) { return n * n * n; }, same);
  const auto factorial = [](int n) {
    mpfr_t exact;
    mpfr_init2(exact, 53);
    mpfr_fac_ui(exact, static_cast<unsigned long>(n), MPFR_RNDN);
    const double rounded = mpfr_get_d(exact, MPFR_RNDN);
    mpfr_clear(exact);
    return rounded;
  };
  const int last = std::is_same_v<TestType, float> ? 34 : 170;
  check("factorial(x)", 0, last, same, factorial);
  check("gamma(x + 1)", 0, last, same, factorial);
}

TEST_CASE("whole results survive being stored as integers") {
  CHECK_SAME(values("[2.0^k, floor(log2(2.0^k)), gamma(k/11*4), log10(10.0^k)]",
                    {{"k", Values{11}}}, {}, {.dtype = DType::Int64}),
             {2048, 11, 6, 11});
}

TEMPLATE_TEST_CASE("nextafter and signbit are C's", "", double, float) {
  const Values xs = hard_arguments<TestType>(60, 4);
  Values next;
  for (const double x : xs) {
    for (const double y : xs)
      next.push_back(std::nextafter(static_cast<TestType>(x), static_cast<TestType>(y)));
  }
  const Options options{.precision = precision_of(dtype_of<TestType>())};
  CHECK_SAME(values("nextafter(x, y)", {{"x", xs}, {"y", xs}}, {}, options), next);
  CHECK_SAME(values("signbit(x)", {{"x", Values{-HUGE_VAL, -1, -0.0, 0, 2}}}, {}, options),
             {1, 1, 1, 0, 0});
}

TEMPLATE_TEST_CASE("fround rounds to a float", "", double, float) {
  const Values xs{0.1, -0.0, 1 + 0x1p-24, 1 + 0x3p-24, 0x3p-150, 1e39, -HUGE_VAL, NAN};
  const Options options{.precision = precision_of(dtype_of<TestType>())};
  CHECK_SAME(values("fround(x)", {{"x", xs}}, {}, options),
             {0.1F, -0.0, 1, 1 + 0x1p-22, 0x1p-148, HUGE_VAL, -HUGE_VAL, NAN});
  CHECK_SAME(values("fround(k) - k", {}, {{"k", 1 + 0x1p-30}}), {-0x1p-30});
  CHECK_SAME(values("diff(fround(3*x), x)", {{"x", Values{0.1}}}), {3});
}

TEST_CASE("a power just below overflow is finite") {
  CHECK_SAME(values("b^y", {{"y", Axis({1023.999999})}}, {{"b", 2}}), {std::pow(2, 1023.999999)},
             1e-15);
}

TEMPLATE_TEST_CASE("jn of any order is right at 0, next to it and where it turns", "", double,
                   float) {
  Values xs{0, -0.0, 1e-300, 1e-30, -1e-9, 1e-3, 0.5, -1, 2.404825557695773, INFINITY, NAN};
  for (double x = 1.25; x < 400; x *= 1.17) xs.insert(xs.end(), {x, -std::floor(x)});
  const Values orders{0, 1, 2, 3, -3, 4, 7, -20, 31, 100, 301};
  const Values found = values("jn(n, x)", {{"n", orders}, {"x", xs}}, {},
                              {.precision = precision_of(dtype_of<TestType>())});
  using Limits = std::numeric_limits<TestType>;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double n = orders[i / xs.size()];
    const double x{static_cast<TestType>(xs[i % xs.size()])};
    CAPTURE(n, x, found[i]);
    if (std::isnan(x)) {
      CHECK(std::isnan(found[i]));
      continue;
    }
    mpfr_t exact;
    mpfr_init2(exact, 100);
    mpfr_set_d(exact, x, MPFR_RNDN);
    mpfr_jn(exact, static_cast<long>(n), exact, MPFR_RNDN);
    const double right = mpfr_get_d(exact, MPFR_RNDN);
    mpfr_clear(exact);
    // Short of its first zero the error is relative.
    const double scale = std::abs(x) <= std::abs(n) ? std::abs(right) : 1;
    CHECK(std::abs(found[i] - right) <= (1e-14 + Limits::epsilon()) * scale + Limits::min());
  }
  CHECK_SAME(values("jn(n, x)", {{"n", Values{2.5, 2e6, NAN}}, {"x", Values{1}}}), {NAN, NAN, NAN});
}
