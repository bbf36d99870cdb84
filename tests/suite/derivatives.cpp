// diff, grad, div, curl and laplacian.
#include <cmath>
#include <complex>
#include <set>

#include "tests/support/exact.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// The central difference of an `order`, by x or by y, with 400 bits and a step of 2^-70.
double exact_derivative(const Subject& subject, std::array<double, 2> at, std::size_t by,
                        long order) {
  std::array<mpfr_t, 2> arguments;
  mpfr_t value, total;
  mpfr_inits2(400, arguments[0], arguments[1], value, total, static_cast<mpfr_ptr>(nullptr));
  mpfr_set_zero(total, 1);
  for (long k = 0, weight = 1; k <= order; weight = -weight * (order - k) / (k + 1), ++k) {
    mpfr_set_d(arguments[1 - by], at[1 - by], MPFR_RNDN);
    mpfr_set_si_2exp(arguments[by], order - 2 * k, -71, MPFR_RNDN);
    mpfr_add_d(arguments[by], arguments[by], at[by], MPFR_RNDN);
    subject.exact(value, arguments[0], arguments[1]);
    mpfr_mul_si(value, value, weight, MPFR_RNDN);
    mpfr_add(total, total, value, MPFR_RNDN);
  }
  mpfr_mul_2si(total, total, 70 * order, MPFR_RNDN);
  const double result = mpfr_get_d(total, MPFR_RNDN);
  mpfr_clears(arguments[0], arguments[1], value, total, static_cast<mpfr_ptr>(nullptr));
  return result;
}

/// The rows that MPFR lacks, in formulas of k that are smooth near 0.75.
const std::vector<std::string>& other_rows() {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): the formatter splits the long ones.
  static const std::vector<std::string> formulas{
      "abs(k - x) + abs2(k*x) + sign(k - x)*k + copysign(k*x, x - 1) + pow(k, x) + mod(9*k, k + x)",
      "k*(floor(k + x) + ceil(k + x) + trunc(k + x) + round(k*x) + rint(k*x) + step(k - x))",
      "min(k, x, k*k) + 2*max(k, x) + minimum(k, x)*maximum(k, x) + fmin(k, x)/fmax(k, x)",
      "sum(k, k*k) + avg(k, x) + mean([k, k*k]) + prod([k, x, k]) + k*any([k, 0])*all([k, x])",
      "k*argmin(k*x) + k*argmax(k*x) + integrate(sin(k*x)) + mean(exp(k*x)) + sum(x^k)",
      "g = k*sqrt(x - 1); nansum(g) + 2*nanmean(g*g) + 3*nanmin(g) + 5*nanmax(g)",
      "var(sin(k*x)) + 2*std(exp(k*x*1i)) + 3*logsumexp(k*k*x) + std(k^n for n in range(4))",
      "cumsum(sin(k*x)) + cumprod(1 + k*x/9) + cumintegrate(x^k) + k*cummin(-x)*cummax(x)",
      "var([k, x, k*k]) + 2*std([k*1i, x]) + 3*logsumexp([k, k*x, 1])",
      "min(sin(k*x)) + 2*max(sin(k*x)) + prod(1 + k*x/9) + prod(k*n + (n > 0)*k for n in range(3))",
      "prod(n == 4 ? k - 0.75 : 1 + k/n for n in range(1, 30)) + max(sin(k*n*m) for n in range(5), "
      "m in range(9))",
      "if(x > 1, k*k, 1/k) + clamp(x, k, 2*k) + heaviside(x > 1, k) + k*(isnan(k) + isinf(k) + "
      "isfinite(k))",
      "k*(logical_and(k, x) + logical_or(k, x) + logical_not(k)) + k*(k // 0.2)",
      "i = index(x); k*(bitand(i, 3) + bitor(i, 3) + bitxor(i, 3) + u[wrap(i + 1)]) + spacing(x)/k",
      "z = complex(k*x, 1 - k); real(z*z) + 2*imag(z*z) + arg(z) + abs(z) + abs2(z) + "
      "real(conj(z)*sign(z))",
      "v = [k, x, k*x]; dot(v, v) + sum(cross(v, [1, k, 2])) + norm(v) + norm([k*1i, x])",
      "diff(k^2*x^3, x) + grad(sin(k*x))[0] + div([k*k*x]) + laplacian(exp(k*x))",
      "interp(k*x, [0, 1, 3], [k, 5, k*k]) + interp(k, [0, 2*k*k], [1, 3]) + interp(k*x*9, u, u)",
      "k*(left_shift(index(x), 2) + right_shift(index(x), 1) + len(u) + size(u, 0) + delta(k))",
      "hypot(k, x, k*k) + nansum([k, nan])*nanmean([k, x, nan]) + nanmax([nan, k*x, 1])",
      "np.sinc(k*x) + logaddexp(k, x*k) + deg2rad(k*k) + rad2deg(k)/50 + signbit(k)*k + "
      "nextafter(k*k, x) + k*fround(x/3)",
      "erfinv(k*x/2) + erfcx(k*x) + dawsn(k*x) + abs(wofz(k*x)) + voigt_profile(k*x, k, k*k)",
      "z = complex(k, k*x); abs(erf(z) + 2*erfc(z) + erfcx(z) + wofz(z) + gamma(z) + digamma(z) + "
      "polygamma(2, z))",
      "digamma(k + x) + polygamma(2, k + x) + factorial(k*x) + binom(5*k, k*x) + beta(k, k + x)",
      "gammainc(2.5, k*x) + 2*gammaincc(x, k) + expi(k*x) + exp1(k*x) + lambertw(k*x) + "
      "lambertw(-k*x/9, -1)",
      "ellipk(k*x/2) + ellipe(-k*x) + airyai(-k*x) + airybi(k*x) + airyaiprime(k*x) + "
      "airybiprime(-k*x)",
      "jv(0.3, k*x) + yv(x, k) + iv(2, k*x) + kv(x, k) + i0(k*x) + i1(k*x) + k0(k*x) + k1(k + x)",
      "spherical_jn(index(x) % 3, k*x) + spherical_yn(index(x) % 3, k + x)",
      "n = index(x) % 5; hermite(n, k*x) + genlaguerre(n, x, k) + laguerre(n, k) + legendre(n - 2, "
      "k*x) + chebyt(n - 2, k*x) + gegenbauer(n, x, k)",
      "n = index(x) % 4; m = index(x) % 3 - 1; lpmv(m, n, k*x/2) + real((1 + 2i)*sph_harm_y(n, m, "
      "k*x, k*k))",
      "k*rand() + sin(k*randn())",
      "v = k; w = 0; repeat 9 while w < 3 { w = w + v*x; v = cos(v*k) }; v*w",
      "v = [x, 1i]; repeat 3 { repeat 2 { v = v*k + v[0]/9 } }; abs(sum(v))",
      "s = k; repeat 2 { s = s/9 + mean(sin(s*u[j]) for j)*k }; s"};
  // NOLINTEND(bugprone-suspicious-missing-comma)
  return formulas;
}

Axes line() { return {{"x", linspace(0.1, 1.9, 19 + 4)}}; }

double at_point(const std::string& formula, double x) {
  return values(formula, {{"x", Values{x}}}).front();
}

}  // namespace

TEST_CASE("the first three derivatives of each function agree with differences in MPFR") {
  const Values xs{-7.3, -2.4, -0.6, -0.01, 0.02, 0.4, 0.9, 1.4616, 2.7, 11.2, 31.7};
  const Values ys{-1.7, 0.37, 2.5};
  for (const Subject& subject : subjects()) {
    const std::string variables = subject.is_binary() ? "xy" : "x";
    std::string formula = fmt::format("f = {}", subject.formula);
    for (const char by : variables)
      formula += fmt::format("; a = diff(f, {0}); b = diff(a, {0}); a; b; diff(b, {0})", by);
    const Values found = values(formula, {{"x", xs}, {"y", ys}});
    const std::size_t points = xs.size() * ys.size();
    REQUIRE(found.size() == 3 * variables.size() * points);
    for (std::size_t i = 0; i < found.size(); i += subject.is_binary() ? 1 : ys.size()) {
      const std::array at{xs[i % points / ys.size()], ys[i % ys.size()]};
      const auto order = static_cast<long>(i / points % 3 + 1);
      const double expected = exact_derivative(subject, at, i / points / 3, order);
      if (std::isnan(expected)) continue;
      CAPTURE(subject.formula, at, order, i / points / 3);
      // Where these pass through 0, only the absolute error is small.
      const bool has_zeros = order > 1 || std::string_view(subject.formula).starts_with("gamma");
      const double floor = subject.least_scale > 0 ? subject.ulps * 1e-15
                           : has_zeros             ? 2e-15
                                                   : 1e-60;
      CHECK(std::abs(found[i] - expected) <=
            (order == 1 ? 2e-14 : 1e-12) * std::abs(expected) + floor);
    }
  }
}

TEST_CASE("the derivatives of the other rows agree with differences of the eighth order") {
  const Array u = make_array({20}, [](const Point& p) { return 0.7 * static_cast<double>(p[0]); });
  for (const std::string& formula : other_rows()) {
    CAPTURE(formula);
    const auto last = formula.rfind(';') + 1;
    const Values found =
        values(fmt::format("{} diff({}, k)", formula.substr(0, last), formula.substr(last)), line(),
               {{"k", 0.75}, {"u", u}}, {.seed = 0});
    Values expected(found.size());
    constexpr double kStep = 0x1p-13;
    double steps = 0;
    for (const double weight : {4.0 / 5, -1.0 / 5, 4.0 / 105, -1.0 / 280}) {
      const Values ahead =
          interpreted(formula, line(), {{"k", 0.75 + ++steps * kStep}, {"u", u}}, {.seed = 0});
      const Values behind =
          interpreted(formula, line(), {{"k", 0.75 - steps * kStep}, {"u", u}}, {.seed = 0});
      REQUIRE(ahead.size() == found.size());
      for (std::size_t i = 0; i < found.size(); ++i)
        expected[i] += weight * (ahead[i] - behind[i]) / kStep;
    }
    CHECK_SAME(found, expected, 1e-9);
  }
}

TEST_CASE("those two tests and that of curl leave out no row of the function table", "[once]") {
  std::string tested = " curl(";
  for (const Subject& subject : subjects()) tested += fmt::format(" {}", subject.formula);
  for (const std::string& formula : other_rows()) tested += fmt::format(" {}", formula);
  std::set<std::string> called;
  for (std::size_t open = 0; (open = tested.find('(', open + 1)) != std::string::npos;) {
    const std::size_t begin = tested.find_last_of(" (*/[", open - 1) + 1;
    called.insert(tested.substr(begin, open - begin));
  }
  for (const FunctionInfo& row : functions()) {
    CAPTURE(row.names[0]);
    CHECK(called.contains(row.names[0]));
  }
}

TEST_CASE("special functions have their derivatives where the textbook formulas fail") {
  const Axes ends{{"x", Values{-1, 1}}};
  CHECK_SAME(values("diff(lpmv(2, 2, x), x)", ends), {6, -6}, 1e-15);
  CHECK_SAME(values("diff(lpmv(-2, 2, x), x)", ends), {0.25, -0.25}, 1e-15);
  // The harmonic has abs(sin(theta)), and the factor -sqrt(3/(8 pi)).
  CHECK_SAME(values("real(diff(sph_harm_y(1, 1, x, 0), x))", ends),
             {std::cos(1) * std::sqrt(3 / (8 * M_PI)), -std::cos(1) * std::sqrt(3 / (8 * M_PI))},
             1e-15);
  CHECK_SAME(values("real(diff(sph_harm_y(1, 1, x, 0), x))*sqrt(8*pi/3)",
                    {{"x", Values{0, M_PI, double{static_cast<float>(M_PI)}}}}),
             {-1, 1, -1}, 1e-13);
  CHECK_SAME(values("r = hypot(x, y); laplacian([jv(0, r), spherical_jn(0, r), hermite(2, r)])",
                    {{"x", Values{0}}, {"y", Values{0}}}),
             {-1, -2.0 / 3, 16}, 1e-14);
  CHECK_SAME(values("diff(binom(x, 2), x)", {{"x", Values{1e10}}}), {1e10 - 0.5}, 1e-14);
  CHECK_SAME(values("x*x*diff(erfcx(x), x)*sqrt(pi)", {{"x", Values{1e9}}}), {-1}, 1e-14);
  CHECK_SAME(values("diff(np.sinc(x), x, 2)", {{"x", Values{0}}}), {-M_PI * M_PI / 3}, 1e-15);
  CHECK_SAME(values("diff(log(expit(x)), x)", {{"x", Values{-800}}}), {1}, 1e-14);
  CHECK_SAME(values("diff(log(k0(x)), x)", {{"x", Values{735}}}), {NAN});
  CHECK_SAME(values("diff(log(sech(x)), x)", {{"x", Values{-900, 900}}}), {1, -1}, 1e-14);
}

TEST_CASE("analytic functions have their complex derivatives") {
  const Axes plane{{"x", Axis({-1.5, 0.3, 2})}, {"y", Axis({-0.7, 0.2})}};
  for (const char* f :
       {"sin(z) + cos(z)*tan(z)", "sinh(z)/cosh(z) + tanh(2*z)", "asin(z) + 2*acos(z) + atan(z)",
        "asinh(z) + 2*acosh(z) + atanh(z)", "exp(z) + exp2(z) + expm1(z) + sqrt(z)",
        "log(z) + log2(z) + log10(z) + log1p(z)", "z^3 + z^-2 + z^1.5 + z^z + (-2)^z + cot(z)"}) {
    CAPTURE(f);
    const std::string head = fmt::format("f(z) = {}; w = complex(x, y); h = 2^-11; ", f);
    // Four points on a circle leave an error of h^4.
    const Values expected =
        interpreted(head + "(f(w + h) - f(w - h) - 1i*(f(w + 1i*h) - f(w - 1i*h)))/(4*h)", plane);
    CHECK_SAME(values(head + "diff(f(w), w)", plane), expected, 1e-9);
    CHECK_SAME(values(head + "diff(f(w), y)/1i", plane), expected, 1e-9);
  }
  CHECK_THAT(complaint("z = complex(x, y); diff(abs(z), z)", plane), Contains("complex variable"));
}

TEST_CASE("a derivative can be by a local, a parameter or an array") {
  CHECK(at_point("a = 2; diff(a^3*x, a)", 5) == 60);
  CHECK(at_point("a = 1; b = 0; diff(diff(sin(a*b), a), b)", 0) == 1);
  CHECK(at_point("r = x; diff(r*x^2, r)", 3) == 9);
  CHECK(at_point("r = x^2; f = r^2; diff(f, r) + diff(f, x)", 3) == 18 + 108);
  CHECK(at_point("g(s, t) = diff(s^2*t, s); g(3, x) + g(x, x)", 5) == 30 + 50);
  CHECK(at_point("v = [x, 2]; diff(v[0]*v[1]^2, v[1])", 3) == 12);
  CHECK(at_point("z = x; repeat 9 { z = z - (z^2 - 4)/diff(z^2 - 4, z) }; z", 3) == 2);
  CHECK(at_point("H(q, p) = (p*p + q*q)/2; q = x; p = 0; repeat 2 { p = p - diff(H(q, p), q)/2; q "
                 "= q + diff(H(q, p), p)/2 }",
                 16) == 5);
  const Inputs u{{"u", on_device<double>({1, 2, 3})}, {"k", 2}};
  CHECK_SAME(values("diff(u^3, u)", {}, u), {3, 12, 27});
  CHECK_SAME(values("diff(u + k, k)", {}, u), {1, 1, 1});
  CHECK_SAME(values("v[i] = diff(k^2*u[i] + u[i+1], k)", {}, u), {4, 8});
  CHECK_SAME(values("diff(sum(k*u[j] + u[j+1] for j), k)", {}, u), {3});
  CHECK_SAME(values("diff(sum(u[n]*x^n for n), x)", {{"x", Values{0, 2}}}, u), {2, 14});
  CHECK_SAME(values("diff(x*x/sum(u), x)", {{"x", Values{0, 3, 6}}}, u), {0, 1, 2});
  CHECK_SAME(values("diff(x + k*sum(x), k)", {{"x", Values{1, 2}}}, u), {3, 3});
  const Engine own =
      engine().with_definitions(Definitions().add_functions("slope(s) = diff(s^2, s)"));
  CHECK_SAME(flat(own.eval("slope(x + 1)", {{"x", Values{1, 2}}})), {4, 6});
}

TEST_CASE("derivatives follow the language where there is none") {
  CHECK(at_point("diff(sqrt(max(x, 0)), x)", -1) == 0);
  CHECK(at_point("diff(x > 0 ? log(x) : 3*x, x)", 0) == 3);
  CHECK(at_point("diff(x^0 + x^1 + x^2 + 0^(x + 1), x)", 0) == 1);
  // The first derivative passes through 0 here.
  CHECK(at_point("laplacian(exp(x^2) + cos(x^2 + x))", 0) == 1);
  CHECK(at_point("diff(1/(1 + exp(x)), x)*exp(400)", 400) == Approx(-1));
  // An unsorted table has no slope.
  CHECK(std::isnan(at_point("diff(interp(x, [1 + x, 0], [0, 1]), x)", 0)));
  CHECK(at_point("laplacian(tanh(1000*x))", 1) == 0);
}

TEST_CASE("grad, div, curl and laplacian are over the axes") {
  const Axes box{{"x", Axis({1, 2})}, {"y", Axis({-1, 3})}, {"z", Axis({0.5, 4})}};
  CHECK_SAME(values("grad(x*y^2*z)", box), values("[y^2*z, 2*x*y*z, x*y^2]", box));
  CHECK_SAME(values("div([x*y, y*z, z*x])", box), values("y + z + x", box));
  CHECK_SAME(values("curl([y*y*z, x*z*z, x*x*y])", box),
             values("[x*x - 2*x*z, y*y - 2*x*y, z*z - 2*y*z]", box), 1e-15);
  CHECK_SAME(values("laplacian([x^3*y, z^2])", box), values("[6*x*y, 2]", box));
  CHECK_SAME(values("laplacian(1/norm(coords))", box), Values(8), 1e-15);
  CHECK_SAME(values("grad(sin(x*y)*z)", box, {}, {.precision = Precision::Single}),
             values("grad(sin(x*y)*z)", box), 1e-6);
}

TEST_CASE("a derivative that would be a guess is refused") {
  const Axes axes{{"x", linspace(0, 1, 3)}};
  const Inputs inputs{{"u", on_device<double>({1, 2, 3})}, {"k", 2}};
  const auto why = [&](const char* formula) { return complaint(formula, axes, inputs); };
  CHECK_THAT(why("diff(u*x, x)"), Contains("stencil"));
  CHECK_THAT(why("grad(u[index(x)])"), Contains("stencil"));
  CHECK_THAT(why("v[i] = diff(x[i]^2, x)"), Contains("stencil"));
  CHECK_THAT(why("v[i] = k*u[i]; diff(v[0], k)"), Contains("assigns"));
  CHECK_THAT(why("diff(u*u[0], u)"), Contains("element by element"));
  CHECK_THAT(why("diff(sum(u^2), u)"), Contains("one term"));
  CHECK_THAT(why("diff(x, 2*x)"), Contains("second argument"));
  CHECK_THAT(why("diff(x, pi)"), Contains("second argument"));
  CHECK_THAT(why("D(f, s) = diff(f, s); D(x^2, x)"), Contains("copy"));
  CHECK_THAT(why("diff(jn(k, x), k)"), Contains("argument n"));
  CHECK_THAT(why("diff(diff(prod(k - n for n in range(5)), k), k)"), Contains("product"));
  CHECK_THAT(why("s = 1; repeat 3 { s = s + diff(s*x^2, x) }; s"), Contains("state of its loop"));
  CHECK_THAT(why("p = 1; q = 3; repeat 2 { p = diff(q*p, p); q = p }; p"),
             Contains("state of its loop"));
  for (const char* formula :
       {"a = 1; f = a*x; a = 2; diff(f, a)",
        "z = 1; f = z^2 - 2; repeat 9 { z = z - f/diff(f, z); f = z^2 - 2 }; z",
        "q = 1; H = q^2; repeat 9 { q = q - diff(H, q) }"})
    CHECK_THAT(why(formula), Contains("made from an earlier"));
  CHECK_THAT(why("grad([x, x])"), Contains("nest"));
  CHECK_THAT(why("div([x, x])"), Contains("each axis"));
  CHECK_THAT(why("curl([x, x, x])"), Contains("three axes"));
  CHECK_THAT(complaint("grad(1)"), Contains("there are none"));
  CHECK_SAME(values("s = 0; t = 0; repeat 3 { t = t + 1; s = s + diff(t*x^2, x) }; s", axes),
             {0, 6, 12});
}

TEST_CASE("a draw does not make an array a function of an axis", "[once]") {
  const Inputs inputs{{"u", on_device<double>({1, 2})}};
  CHECK_THAT(complaint("laplacian(u[1] + 0.1*randn())", line(), inputs),
             Contains("read as an array"));
  CHECK_SAME(values("diff(u[1]*x + randn(), x)", {{"x", Values{0, 1}}}, inputs), {2, 2});
}

TEST_CASE("derivatives count towards the limit on operations", "[once]") {
  CHECK(interpreted("f = exp(2*x); " + repeated("f = diff(f, x)", 40, "; "),
                    {{"x", Values{0}}})[0] == 0x1p40);
  CHECK_THAT(complaint("f = gamma(sin(x))^x; " + repeated("f = diff(f, x)", 200, "; "), line()),
             Contains("300,000"));
}
