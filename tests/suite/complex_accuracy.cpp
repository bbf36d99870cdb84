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

/// Every pair of these parts, so also the finite ones that Annex G multiplies and divides by.
template <class Real>
std::vector<std::complex<Real>> special_arguments() {
  const Values parts{0, -0.0, 0.5, -2, 4, HUGE_VAL, -HUGE_VAL, NAN};
  std::vector<std::complex<Real>> all;
  for (const double x : parts) {
    for (const double y : parts) all.emplace_back(x, y);
  }
  return all;
}

bool is_finite(Long z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }

/// All that Annex G tells of a product or a quotient.
std::string_view class_of(Long z) {
  if (std::isinf(z.real()) || std::isinf(z.imag())) return "infinite";
  return z == 0.0L ? "zero" : is_finite(z) ? "finite" : "NaN";
}

}  // namespace

// The standard library's complex functions are those of glibc's <complex.h>.
TEMPLATE_TEST_CASE("infinite and NaN complex arguments follow C's Annex G", "", double, float) {
  const auto zs = special_arguments<TestType>();
  for (const ComplexSubject& subject : complex_subjects()) {
    const std::string_view formula = subject.formula;
    if (formula.ends_with('w') || formula.starts_with("sign")) continue;
    const auto found =
        eval(formula, {}, {{"z", on_device(zs)}}).template to_vector<std::complex<double>>();
    const bool has_parts =
        formula.ends_with("(z)") && formula.find('/') == std::string_view::npos &&
        !formula.starts_with("cot") && !formula.starts_with("sec") && !formula.starts_with("csc");
    for (std::size_t i = 0; i < zs.size(); ++i) {
      const Long z = zs[i];
      // C leaves open what becomes of an infinity beside a NaN in a power.
      const bool has_nan = std::isnan(z.real()) || std::isnan(z.imag());
      if (is_finite(z) || (formula == "z^1.5" && has_nan)) continue;
      const Long exact = formula == "z^1.5"      ? std::pow(z, 1.5L)
                         : formula == "expm1(z)" ? std::exp(z) - 1.0L
                                                 : subject.exact(z, z);
      CAPTURE(formula, z, found[i], exact);
      CHECK(class_of(found[i]) == class_of(exact));
      if (!has_parts) continue;
      // Annex G leaves signs open where a result has NaN in it, or no direction can be told.
      const bool has_signs = !has_nan && !std::isnan(exact.real()) && !std::isnan(exact.imag());
      const auto parts = [&](Long w) {
        const Values both{static_cast<double>(w.real()), static_cast<double>(w.imag())};
        return has_signs ? both : Values{std::abs(both[0]), std::abs(both[1])};
      };
      CHECK_SAME(parts(found[i]), parts(exact), 1e-6);
      if (has_signs && exact.real() == 0 && formula != "expm1(z)")
        CHECK(std::signbit(found[i].real()) == std::signbit(exact.real()));
      if (has_signs && exact.imag() == 0)
        CHECK(std::signbit(found[i].imag()) == std::signbit(exact.imag()));
    }
  }
}

TEMPLATE_TEST_CASE("products and quotients keep infinities and zeros as in C", "", double, float) {
  const auto zs = special_arguments<TestType>();
  for (const ComplexSubject& subject :
       {ComplexSubject{"v[i,j] = z[i]*z[j]", [](Long z, Long w) { return z * w; }},
        ComplexSubject{"v[i,j] = z[i]/z[j]", [](Long z, Long w) { return z / w; }},
        ComplexSubject{"v[n,m] = z[n]*1i*2*z[m]",
                       [](Long z, Long w) { return z * Long(0, 1) * 2.0L * w; }}}) {
    const auto found = eval(subject.formula, {}, {{"z", on_device(zs)}})
                           .template to_vector<std::complex<double>>();
    for (std::size_t i = 0; i < found.size(); ++i) {
      const Long z = zs[i / zs.size()];
      const Long w = zs[i % zs.size()];
      CAPTURE(subject.formula, z, w, found[i]);
      CHECK(class_of(found[i]) == class_of(subject.exact(z, w)));
    }
  }
}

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
