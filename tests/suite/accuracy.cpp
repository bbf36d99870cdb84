// Each function against MPFR, over its whole range and in both precisions.
#include <cmath>
#include <iostream>
#include <limits>

#include <fmt/core.h>

#include "tests/support/exact.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// Special values, thresholds, and random ones: small, of any size, and near 1, multiples of pi/2,
/// halves, zeros, and where results overflow or underflow.
template <class Real>
Values arguments(std::size_t count, std::uint64_t seed) {
  using Limits = std::numeric_limits<Real>;
  Values xs{NAN};
  for (const double x : {0.0, 1.0, 2.0, 3.0, 0.5, 88.5, 89.2, 103.0, 709.5, 710.3, 744.0,
                         double{Limits::denorm_min()}, double{Limits::min()}, double{Limits::max()},
                         double{Limits::infinity()}}) {
    xs.insert(xs.end(), {static_cast<Real>(x), -static_cast<Real>(x)});
  }
  Random random(seed);
  while (xs.size() < count) {
    const int exponent = static_cast<int>(
        random.whole(Limits::min_exponent - Limits::digits, Limits::max_exponent - 1));
    const double landmark = random.pick({2.0,
                                         2.404825557695773,
                                         3.8317059702075125,
                                         0.8935769662791675,
                                         2.197141326031017,
                                         2.4570247382208006,
                                         709.782712893384,
                                         710.4758600739439,
                                         708.3964185322641,
                                         745.1332191019411,
                                         1024.0,
                                         1074.0,
                                         171.62437695630272,
                                         27.226017111108362,
                                         88.72283905206835,
                                         89.41598629223294,
                                         87.33654475055310,
                                         103.97207708399179,
                                         128.0,
                                         149.0,
                                         35.04009843,
                                         10.05419,
                                         static_cast<double>(random.whole(0, 40)) / 2});
    const double size = random.pick(
        {random.real(0, 1), random.real(0, 30), random.real(0, 760),
         1 + std::ldexp(random.real(-1, 1), -static_cast<int>(random.whole(1, 50))),
         landmark * (1 + std::ldexp(random.real(-1, 1), -static_cast<int>(random.whole(4, 54)))),
         std::floor(std::exp(random.real(0, 25))) * 1.5707963267948966,
         std::ldexp(random.real(1, 2), exponent), std::ldexp(random.real(1, 2), exponent)});
    xs.push_back(static_cast<Real>(random.one_in(3) ? -size : size));
  }
  return xs;
}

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

// With GRIDJIT_TEST_SAMPLES set it takes that many arguments, and prints the errors that it finds.
TEMPLATE_TEST_CASE("functions are within their stated error", "[accuracy]", double, float) {
  const char* setting = std::getenv("GRIDJIT_TEST_SAMPLES");
  const double samples = setting == nullptr ? 3000 : std::stod(setting);
  for (const Subject& subject : subjects()) {
    const bool is_binary = subject.is_binary();
    const double count = is_binary                 ? 2 * std::sqrt(samples)
                         : subject.least_scale > 0 ? samples / 10
                                                   : samples;
    const Values xs = arguments<TestType>(static_cast<std::size_t>(count), 1);
    const Values ys = is_binary ? arguments<TestType>(xs.size(), 2) : Values{0};
    const Values results =
        values(subject.formula, {{"x", xs}, {"y", ys}}, {}, {.dtype = dtype_of<TestType>()});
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
    if (setting != nullptr) {
      std::cout << fmt::format("{:<8} {:<12} {:.2f}\n", dtype_name(dtype_of<TestType>()),
                               subject.formula, worst);
    }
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

TEMPLATE_TEST_CASE("powers that the format holds are exact on a CPU", "", double, float) {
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
  CHECK_SAME(flat(engine().eval("x^y", {}, {{"x", bases}, {"y", exponents}},
                                {.dtype = dtype_of<TestType>(), .device = "cpu"})),
             powers);
}

TEST_CASE("a power just below overflow is finite") {
  CHECK_SAME(values("b^y", {{"y", Axis({1023.999999})}}, {{"b", 2}}), {std::pow(2, 1023.999999)},
             1e-15);
}
