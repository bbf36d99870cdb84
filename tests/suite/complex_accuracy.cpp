// Complex functions against the C library's long double ones, since MPFR has only real functions.
#include <cmath>
#include <complex>
#include <limits>

#include "tests/support/hard_arguments.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

using Long = std::complex<long double>;

struct ComplexSubject {
  const char* formula;
  std::function<Long(Long z, Long w)> exact;
  /// Its error grows with its arguments, so they are tried only from 1/widest to this size.
  double widest = HUGE_VAL;
  double epsilons = 6;

  [[nodiscard]] bool takes(Long z) const {
    return std::isinf(widest) || (std::abs(z) < widest && std::abs(z) > 1 / widest);
  }
};

#define OF_Z(formula, expression, ...)                                                     \
  ComplexSubject {                                                                         \
    formula, [](Long z, [[maybe_unused]] Long w) { return Long(expression); }, __VA_ARGS__ \
  }
#define BY_STD(name) OF_Z(#name "(z)", std::name(z))

Long log_one_plus(Long z) {
  if (std::abs(z) > 1e-2L) return std::log(1.0L + z);
  Long series = 0;
  for (int n = 11; n > 0; --n) series = z * (1.0L / n - series);
  return series;
}

Long exp_less_one(Long z) {
  return std::abs(z.real()) > 1 ? std::exp(z) - 1.0L
                                : 2.0L * std::exp(z / 2.0L) * std::sinh(z / 2.0L);
}

std::vector<ComplexSubject> complex_subjects() {
  return {BY_STD(exp),
          BY_STD(log),
          BY_STD(log10),
          BY_STD(sqrt),
          BY_STD(sin),
          BY_STD(cos),
          BY_STD(tan),
          BY_STD(sinh),
          BY_STD(cosh),
          BY_STD(tanh),
          BY_STD(asin),
          BY_STD(acos),
          BY_STD(atan),
          BY_STD(asinh),
          BY_STD(acosh),
          BY_STD(atanh),
          BY_STD(abs),
          BY_STD(arg),
          BY_STD(conj),
          OF_Z("log2(z)", std::log(z) / std::log(2.0L)),
          OF_Z("sign(z)", z == 0.0L ? z : z / std::abs(z)),
          OF_Z("log1p(z)", log_one_plus(z)),
          OF_Z("expm1(z)", exp_less_one(z)),
          OF_Z("exp2(z)", std::exp(z * std::log(2.0L)), 4),
          OF_Z("cot(z)", 1.0L / std::tan(z)),
          OF_Z("sec(z)", 1.0L / std::cos(z), 80),
          OF_Z("csc(z)", 1.0L / std::sin(z), 80),
          OF_Z("z*w", z * w, 1e18),
          OF_Z("z/w", z / w),
          OF_Z("1/z", 1.0L / z),
          OF_Z("z/conj(z)", z / std::conj(z)),
          OF_Z("z^1.5", z * std::sqrt(z), 1e18),
          OF_Z("z^3", z * z * z, 1e12),
          OF_Z("z^(0.75 - 1.5i)", std::pow(z, Long(0.75L, -1.5L)), 4, 12)};
}

#undef BY_STD
#undef OF_Z

/// Each pair of hard parts, and as many points near the unit circle, where logarithms cancel.
template <class Real>
std::vector<std::complex<Real>> complex_arguments(std::uint64_t seed) {
  const auto count = static_cast<std::size_t>(std::sqrt(count_samples()));
  std::vector<std::complex<Real>> all;
  Random random(seed);
  for (const double x : hard_arguments<Real>(count, seed)) {
    for (const double y : hard_arguments<Real>(count, seed + 1)) {
      if (!std::isfinite(x) || !std::isfinite(y)) continue;
      const double radius =
          1 + std::ldexp(random.real(-1, 1), -static_cast<int>(random.whole(0, 50)));
      all.emplace_back(x, y);
      all.emplace_back(std::polar(radius, random.real(-4, 4)));
    }
  }
  return all;
}

/// In epsilons of the result's modulus. Where that overflows, anything but a finite number will do.
template <class Real>
double error_in_modulus(Long actual, Long exact) {
  using Limits = std::numeric_limits<Real>;
  if (!(std::abs(exact) < Limits::max()))
    return std::abs(actual) < Limits::max() / 2 ? HUGE_VAL : 0;
  const long double error = std::abs(actual - exact) /
                            std::max<long double>(std::abs(exact), Limits::min()) /
                            Limits::epsilon();
  return std::isnan(error) ? HUGE_VAL : static_cast<double>(error);
}

}  // namespace

TEMPLATE_TEST_CASE("complex functions are accurate, with C's branch cuts and no early overflow",
                   "[accuracy]", double, float) {
  const auto zs = complex_arguments<TestType>(1);
  auto ws = zs;
  Random random(3);
  for (auto& w : ws) w = zs[static_cast<std::size_t>(random.whole(0, std::ssize(zs) - 1))];
  const Inputs inputs{{"z", on_device(zs)}, {"w", on_device(ws)}};
  for (const ComplexSubject& subject : complex_subjects()) {
    const bool is_binary = std::string_view(subject.formula).ends_with('w');
    const auto results =
        eval(subject.formula, {}, inputs).template to_vector<std::complex<double>>();
    double worst = -1;
    std::string place;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Long z = zs[i];
      const Long w = ws[i];
      if (!subject.takes(z) || (is_binary && !subject.takes(w))) continue;
      const double error = error_in_modulus<TestType>(results[i], subject.exact(z, w));
      if (error <= worst) continue;
      worst = error;
      place = fmt::format("z = ({}, {}), w = ({}, {}): ({}, {})", zs[i].real(), zs[i].imag(),
                          ws[i].real(), ws[i].imag(), results[i].real(), results[i].imag());
    }
    report_error(dtype_of<std::complex<TestType>>(), subject.formula, worst);
    CAPTURE(subject.formula, place, worst);
    CHECK((worst >= 0 && worst <= subject.epsilons));
  }
}

// The error above would not notice if the step were lost altogether.
TEST_CASE("a tiny imaginary part is accurate by itself, as derivatives by a complex step need") {
  constexpr double kStep = 1e-100;
  const Values xs{-30, -2.5, -0.9, -0.3, 1e-5, 0.6, 0.999, 1.7, 25};
  for (const ComplexSubject& subject : complex_subjects()) {
    if (std::string_view(subject.formula).ends_with('w')) continue;
    const Values found = values(fmt::format("z = complex(x, h); imag({})", subject.formula),
                                {{"x", xs}}, {{"h", kStep}});
    for (std::size_t i = 0; i < xs.size(); ++i) {
      const Long z(xs[i], kStep);
      const auto exact = static_cast<double>(subject.exact(z, z).imag());
      CAPTURE(subject.formula, xs[i], found[i], exact);
      CHECK(std::abs(found[i] - exact) <= 1e-13 * std::abs(exact));
    }
  }
}
