// Derivatives where the plain rules mislead: at kinks, at roots of 0, and past the range.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <string>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

struct Expected {
  const char* formula;
  double x;
  double value;
};

enum class Demand : std::uint8_t { Right, RightOrNan };

/// On a line with other points, so that lanes which need no repair lie beside one that does.
void check_all(std::initializer_list<Expected> all, Demand demand,
               Precision precision = Precision::Double) {
  const Inputs inputs{{"k", 0}, {"knots", on_device<double>({-1, 0, 1})}};
  for (const auto& [formula, x, value] : all) {
    const Axes axes{{"y", Values{0}}, {"x", Values{0.3, x, 0.7}}};
    const double found = values(formula, axes, inputs, {.precision = precision}).at(1);
    CAPTURE(formula, x, found, value);
    const double tolerance = precision == Precision::Single ? 1e-5 : 1e-12;
    CHECK(((demand == Demand::RightOrNan && std::isnan(found)) || found == value ||
           std::abs(found - value) <= tolerance * std::abs(value)));
  }
}

/// A formula that ends in f, and the first two derivatives of that for a positive x.
struct Grazing {
  const char* formula;
  std::array<double, 2> (*derivatives)(double x);
};

/// Near 0 each derivative is right or NaN, and from 0.002 on, or 0.25 in single precision, it is
/// right.
void check_beside_zero(std::initializer_list<Grazing> all) {
  const bool is_single = GENERATE(false, true);
  const Values points{1e-17, 1e-9, 1.2e-8, 3e-8, 1e-7, 1e-6, 3e-5, 4e-4, 0.002, 0.01, 0.25};
  for (const auto& [formula, derivatives] : all) {
    const Values found =
        values(std::string(formula) + "; [diff(f, x), diff(f, x, 2)]", {{"x", points}}, {},
               {.precision = is_single ? Precision::Single : Precision::Double});
    for (std::size_t i = 0; i < found.size(); ++i) {
      const double x = points[i % points.size()];
      const double value = derivatives(x).at(i / points.size());
      CAPTURE(formula, is_single, i, x, found[i], value);
      CHECK(((std::isnan(found[i]) && x < (is_single ? 0.25 : 0.002)) ||
             std::abs(found[i] - value) <= (is_single ? 0.1 : 1e-4) * std::abs(value)));
    }
  }
}

/// The same for the first derivative in double precision, which takes far less to compile.
void check_slope_beside_zero(std::initializer_list<Grazing> all) {
  for (const auto& [formula, derivatives] : all) {
    const std::string slope = std::string(formula) + "; diff(f, x)";
    for (const double x : {1e-17, 1e-8, 2e-8, 1e-7, 1e-6})
      check_all({{slope.c_str(), x, derivatives(x)[0]}}, Demand::RightOrNan);
    check_all({{slope.c_str(), 0.25, derivatives(0.25)[0]}}, Demand::Right);
  }
}

/// Of 2*sin(x/2), which is sqrt(2 - 2*cos(x)).
std::array<double, 2> of_chord(double x) { return {std::cos(x / 2), -std::sin(x / 2) / 2}; }

/// Of log(1 - cos(x)).
std::array<double, 2> of_log_versine(double x) {
  return {1 / std::tan(x / 2), -0.5 / std::pow(std::sin(x / 2), 2)};
}

}  // namespace

TEST_CASE("kinks that cancel leave the right derivative") {
  check_all(
      {{"diff(max(x, 0) + log1p(exp(-abs(x))), x)", 0, 0.5},
       {"laplacian(max(x, 0) + log1p(exp(-abs(x))))", 0, 0.25},
       {"diff(laplacian(laplacian(max(x, 0) + log1p(exp(-abs(x)))))*x, x)", 0, -0.125},
       {"diff(max(k, x) + log1p(exp(-abs(k - x))), k)", 0, 0.5},
       {"a = 0; diff(sign(a)*log1p(abs(a)), a) + x", 0, 1},
       {"diff(sum(max(x - n, 0) + log1p(exp(-abs(x - n))) for n in range(-20, 21)), x)", 0, 20.5},
       {"diff(diff(abs(x^2), x), x)", 0, 2},
       {"diff(diff(abs(x - y)*(x - y)*sign(x - y), x), y)", 0, -2},
       {"diff(x == 2 ? 4 : x^2, x)", 2, 4},
       {"diff(sin(2*pi*(x % 1)), x)", 3, 2 * M_PI},
       {"diff(max(n*x for n in range(30)) + min(n*x for n in range(30)), x)", 0, 29},
       {"diff(interp(x, knots, knots) + interp(-x/2, knots, knots), x)", 0, 0.5},
       {"diff(interp(x, knots, knots) - clamp(x, -1, 1) + x, x)", -1, 1},
       {"s = x; repeat 2 { s = max(s, 0) + min(s, 0) }; diff(s, x)", 0, 1}},
      Demand::Right, GENERATE(Precision::Double, Precision::Single));
}

TEST_CASE("even powers of roots and norms are smooth at the origin") {
  check_all({{"r = hypot(x, y); laplacian(exp(-r^2))", 0, -4},
             {"r = sqrt(x^2 + y^2); laplacian(exp(-r*r/2))", 0, -2},
             {"r = norm(coords); laplacian(laplacian(exp(-(r/2)^2)))", 0, 2},
             {"r = (x*x + y*y)^0.5; laplacian(laplacian(r^3*r))", 0, 64},
             {"div(grad(abs(complex(x, y))^2))", 0, 4},
             {"laplacian(j0(hypot(x, y)))", 0, -1},
             {"laplacian(cos(norm(coords)))", 0, -2},
             {"diff(x*sqrt(x), x)", 0, 0},
             {"diff((1 - x)*sqrt(1 - x) + x, x)", 1, 1},
             {"diff(sqrt(k*x), x)", 1, 0},
             {"laplacian(sqrt(x^4))", 0, 2},
             {"s = 0; repeat 2 { s = sqrt(s) + x }; diff(s, x)", 4, 1.25}},
            Demand::Right, GENERATE(Precision::Double, Precision::Single));
}

TEST_CASE("tails that overflow on the way have their derivatives") {
  const char* fermi = "diff(1/(exp((x - 1)/0.001) + 1), x)";
  check_all({{fermi, 2, 0},
             {fermi, 0, 0},
             {"laplacian(1/(exp(x) + 1))", 1000, 0},
             {"diff(x^3/expm1(x), x)", 2000, 0},
             {"diff(1/(x^5*(exp(1/x) - 1)), x)", 1e-4, 0},
             {"diff(1/cosh(x)^2, x)", -800, 0},
             {"diff(log(1 + exp(x)), x)", 1000, 1},
             {"diff(log(cosh(x)), x)", -1000, -1},
             {"diff(exp(x)/(1 + exp(x)), x)", 1000, 0},
             {"a = 1; diff(1/(a*exp(x) + 1), a)", 1000, 0},
             {"diff(sum(1/(exp(n*x) + 1) for n in range(1, 40)), x)", 1000, 0},
             {"s = 0; repeat 2 { s = s + 1/(exp(x) + 1) }; diff(s, x)", 1000, 0},
             {"diff(log(exp(-x^2)), x)", 30, -60},
             {"diff(log(x^400), x)", 0.125, 3200}},
            Demand::Right, GENERATE(Precision::Double, Precision::Single));
  check_all(
      {{"diff(x^3/expm1(x), x)", 712, -712.0 * 712 * 709 * std::exp(-356) * std::exp(-356)},
       {"diff(cosh(x)^-2, x)", 300, -8 * std::exp(-600)},
       {"diff(atan(exp(x)), x)", 400, std::exp(-400)},
       {"diff(sqrt(exp(-x^2)), x)", 27.25, -27.25 * std::exp(-27.25 * 27.25 / 2)},
       {"diff(exp(-x^2)/exp(-x^2/2), x)", 30, -30 * std::exp(-450)},
       {"diff(x*exp(-x)*exp(x - 50), x) - diff(exp(-x)*exp(x - 50), x)*x", 750, std::exp(-50)},
       {"diff(1e300*exp(-x), x)", 800, -1e300 * std::exp(-400) * std::exp(-400)},
       {"diff(erf(exp(x)), x)", 800, 0},
       {"diff(log(erfc(x)), x)", 1e6, -2e6 - 1e-6},
       {"diff(sqrt(1 + x^2), x)", 1e200, 1},
       {"diff(sqrt(x*x), x)", -1e-200, -1}},
      Demand::Right);
}

TEST_CASE("a derivative that cannot be found is NaN, and no other number") {
  check_all({{"diff(x == 0 ? 1 : expm1(x)/x, x)", 0, 0.5},
             {"diff(select(delta(x), 1, expm1(x)/x), x)", 0, 0.5},
             {"laplacian(x == 0 ? 1 : sin(0.3*x)/(0.3*x))", 0, -0.03},
             {"r = hypot(x, y); laplacian(r > 0 ? sin(r)/r : 1)", 0, -2.0 / 3},
             {"f = expm1(x)/x; diff(isnan(f) ? 1 : f, x)", 0, 0.5},
             {"f = expm1(x)/x; diff(isfinite(f) ? f : 1, x)", 0, 0.5},
             {"diff(x*argmax(n*x for n in range(2)) + min(x, 0), x)", 0, 1},
             {"laplacian(sum(abs(x) for n in range(30))^2)", 0, 1800},
             {"laplacian(max(n*x for n in range(-1, 2))^2)", 0, 2},
             {"laplacian(max(n*x^2 for n in range(-1, 2)))", 0, 2},
             {"diff(sum(sign(x) for n in range(30))*abs(x), x)", 0, 30},
             {"s = x; repeat 2 { s = s == x ? abs(s) : s*sign(x) }; diff(s, x)", 0, -1},
             {"s = 0; t = 0; repeat 2 { t = s*abs(x); s = sign(x) }; diff(t, x)", 0, 1},
             {"s = 1; repeat 1 while x != 0 { s = expm1(x)/x }; diff(s, x)", 0, 0.5},
             {"s = 1; repeat 1 while x { s = sin(x)/x }; laplacian(s)", 0, -1.0 / 3},
             {"z = 1; repeat 9 while z*z != x { z = (z + x/z)/2 }; diff(z, x)", 1, 0.5},
             {"t = x; s = 0; repeat 9 while abs(t) > 1e-16*abs(s) { s = s + t; t = t*x }; "
              "diff(s, x)",
              0, 1},
             {"diff(nansum(n*x*x/x for n in range(30)), x)", 0, 435},
             {"diff(log(sum(exp(-x - n) for n in range(30))), x)", 744, -1}},
            Demand::RightOrNan, GENERATE(Precision::Double, Precision::Single));
  CHECK_THAT(complaint("diff(all(x == 0 for n in range(2)) ? 1 : expm1(x)/x, x)", {}, {{"x", 0.0}}),
             Contains("test for an interval"));
}

TEST_CASE("beside a removable singularity a derivative is right or NaN") {
  struct Series {
    const char* formula;
    std::array<double, 4> derivatives;  ///< At 0, from the first.
  };
  const Series series =
      GENERATE(Series{"x == 0 ? 1 : sin(3*x)/x", {0, -9, 0, 48.6}},
               Series{"x/expm1(x)", {-0.5, 1.0 / 6, 0, -1.0 / 30}},
               Series{"x/(exp(x) - 1)", {-0.5, 1.0 / 6, 0, -1.0 / 30}},
               Series{"log(1 + x)/x", {-0.5, 2.0 / 3, -1.5, 4.8}},
               Series{"(sqrt(4 + x) - 2)/x", {-1.0 / 64, 1.0 / 256, -15.0 / 8192, 21.0 / 16384}},
               Series{"1e9 + sin(x)/(x + x^2)", {-1, 5.0 / 3, -5, 20.2}},
               Series{"1/x*atan(x)", {0, -2.0 / 3, 0, 4.8}},
               Series{"sin(x)^2*x^-2", {0, -2.0 / 3, 0, 16.0 / 15}},
               Series{"3e8*tanh(x)/(3e8*x)", {0, -2.0 / 3, 0, 3.2}},
               Series{"real(expm1(1i*x)/(1i*x))", {0, -1.0 / 3, 0, 0.2}});
  const bool is_single = GENERATE(false, true);
  const Values points{1e-17, 1e-15, -3e-13, 1e-11, 7e-10, -1e-8, 3e-7, 1e-6, -1e-5, 1e-4, 0.5};
  const std::string first = std::string("diff(") + series.formula + ", x)";
  const Values found =
      values("f = " + first + "; g = diff(f, x); [f, g, diff(g, x)]", {{"x", points}}, {},
             {.precision = is_single ? Precision::Single : Precision::Double});
  for (std::size_t order = 0; order < 3; ++order) {
    const double* row = &found.at(order * points.size());
    CAPTURE(series.formula, is_single, order);
    CHECK(std::isfinite(row[points.size() - 1]));
    for (std::size_t i = 0; i + 1 < points.size(); ++i) {
      const double value =
          series.derivatives.at(order) + points[i] * series.derivatives.at(order + 1);
      CAPTURE(points[i], row[i], value);
      CHECK((std::isnan(row[i]) ||
             std::abs(row[i] - value) <= (is_single ? 0.05 : 1e-5) * (std::abs(value) + 0.1)));
    }
  }
}

TEST_CASE("that holds in any unit, at any point, and across the direction of approach") {
  check_all({{"laplacian(sin(1e9*x)/(1e9*x))", 1e-25, -1e18 / 3},
             {"laplacian(sin(x/1e6)/(x/1e6))", 0.01, -1e-12 / 3},
             {"diff(1e-34*x/(exp(x/6e12) - 1), x)", 1e4, -0.5e-34},
             {"diff((sin(3*x)/sin(x))^2, x)", M_PI + 5e-16, 0},
             {"laplacian(sin(11*x)/sin(x))", M_PI, -440},
             {"laplacian(sin(pi*x)/(x - 1))", 1 + 1e-9, M_PI * M_PI * M_PI / 3},
             {"laplacian((x^3 - 8)/(x - 2))", 2 + 1e-15, 2},
             {"laplacian(sin(x - k)/(k - x))", 1e-8, 1.0 / 3},
             {"laplacian(sum(sin(n*x) for n in range(30))/x)", 1e-16, -63075},
             {"s = x; repeat 2 { s = sin(s) }; laplacian(s/x)", 1e-8, -2.0 / 3},
             {"laplacian(cot(x))", M_PI / 2, 0},
             {"diff((2^x - 1)/x, x)", -2e-16, M_LN2 * M_LN2 / 2},
             {"r = hypot(x, y); diff(diff(sin(r)/r, y), y)", 1e-16, -1.0 / 3},
             {"laplacian(-expm1(-x^2 - y^2)/hypot(x, y)^2)", 1e-9, -2},
             {"diff((x - 3)/log(x/3), x)", 3 + 1e-9, 0.5},
             {"diff(sum(n*x/expm1(n*x) for n in range(1, 30)), x)", 1e-17, -217.5}},
            Demand::RightOrNan);
}

TEST_CASE("that holds where the root is inside a reduction or a loop") {
  for (const double x : {1e-17, 1e-12, 1.2e-8, 1e-7}) {
    check_all({{"diff(sum(n - n*cos(x) for n in range(21))/x^2, x)", x, -17.5 * x},
               {"s = 1; repeat 1 { s = s*cos(x) }; diff((1 - s)/x^2, x)", x, -x / 12},
               {"s = 1; repeat 1 { s = s*exp(x) - 1 }; diff(x/s, x)", x, x / 6 - 0.5},
               {"s = 1; f = 0; repeat 2 { f = s/x^2; s = 1 - cos(x) }; diff(f, x)", x, -x / 12},
               {"s = 1; f = 0; repeat 2 { f = s/x; s = sin(x) }; laplacian(f)", x, -1.0 / 3}},
              Demand::RightOrNan);
  }
  check_all(
      {{"1 + diff(sum(sin(n*x) for n in range(30))^2/x, x)", M_PI, 1},
       {"s = 1; repeat 1 { s = s*cos(x) }; diff((1 - s)/x^2, x)", M_PI, -4 / std::pow(M_PI, 3)}},
      Demand::Right);
}

TEST_CASE("terms that cancel elsewhere leave a derivative its value") {
  const double unit = GENERATE(1.0, 1e-9, 1e11);
  // These miss their zeros by a rounding, as the points of many an axis do.
  const Values points{-unit * (1 + 0x1p-52), -0.3 * unit, 1e-16 * unit, 0.3 * unit, unit};
  for (const char* formula :
       {"(1 - exp(1 - r/a))^2", "log(hypot(x - 2*a, y)/hypot(x + 2*a, y))", "x/r*exp(-r/a)",
        "(1 - cos(pi*x/a))/(x + 4*a)", "(cos(x/a) - cos(y/a))/(r + a)", "(1 + (a/r)^2)*sin(x/a)",
        "sin(atan2(x, y))/r"}) {
    const Values found =
        values(std::string("r = hypot(x, y); f = ") + formula +
                   "; [diff(f, x), laplacian(f), diff(diff(f, x), y)]",
               {{"x", points}, {"y", Values{-unit, 0.3 * unit, unit}}}, {{"a", unit}});
    CAPTURE(formula, unit, found);
    CHECK(std::ranges::all_of(found, [](double value) { return std::isfinite(value); }));
  }
  check_all({{"diff(abs(x) < 1e-3 ? 1 - x^2/6 : sin(x)/x, x)", 1e-16, -1e-16 / 3},
             {"laplacian(sin(x)/x^2)", 1e-16, 2e48},
             {"1 + diff(sum(x*n for n in range(30))/sum(x for n in range(30)), x)", 3, 1},
             {"diff(sum(n*x^2 for n in range(30))/x, x)", 3, 435},
             {"diff(sin(x)/x/(exp(1/x) - 1), x)", 1e-9, 0}},
            Demand::Right);
}

TEST_CASE("where a rounded argument grazes a branch point a derivative is right or NaN") {
  const Precision precision = GENERATE(Precision::Double, Precision::Single);
  for (const double x : {1e-17, 1e-9, 3e-8, 1e-6}) {
    const double cosine = std::cos(x);
    const double r = std::hypot(x, 1);
    check_all({{"diff(sqrt(2 - 2*cos(x)), x)", x, std::cos(x / 2)},
               {"laplacian(sqrt(2 - 2*cos(x)))", x, -std::sin(x / 2) / 2},
               {"diff((1 - cos(x)^2)^0.5, x)", x, cosine},
               {"diff(diff(y*acos(cos(x)), x), y)", x, 1},
               {"diff(acosh(cosh(x)), x)", x, 1},
               {"diff(asin(1/hypot(x, 1)), x)", x, -1 / (r * r)},
               {"diff(lpmv(1, 1, 1/hypot(x, 1)), x)", x, -1 / (r * r * r)},
               {"diff(real(acos(complex(cos(x), 0))), x)", x, 1},
               {"diff(lambertw((x - 1)*exp(x - 1)), x)", x, 1},
               {"diff(jv(0.5, 1 - cos(x)), x)", x, 1 / std::sqrt(M_PI)},
               {"diff(gammaincc(0.5, 1 - cos(x)), x)", x, -std::sqrt(2 / M_PI)},
               {"diff(lpmv(1, 1, cos(x)), x)", x, -cosine},
               {"diff(lpmv(1, 2, cos(x))/sin(x), x)", x, 3 * std::sin(x)},
               {"diff(lpmv(2, 2, cos(x))/sin(x), x)", x, 3 * cosine},
               {"diff(acos(mean(cos(x + k*n) for n in range(32))), x)", x, 1},
               {"laplacian(sum(n*sqrt(1 - cos(x)^2) for n in range(30)))", x, -435 * std::sin(x)},
               {"s = x; repeat 2 { s = acos(cos(s)) }; diff(s, x)", x, 1}},
              Demand::RightOrNan, precision);
  }
  check_all({{"diff(sqrt(2 - 2*cos(x)), x)", 2 * M_PI, -1},
             {"diff(acos(cos(x)), x)", M_PI, 1},
             {"diff(lpmv(1, 1, cos(x)), x)", M_PI, 1},
             {"diff(ellipe(sin(x)^2), x) + 1", M_PI / 2, 1}},
            Demand::RightOrNan);
}

TEST_CASE("that holds where the argument cancels in a reduction") {
  check_beside_zero(
      {{"f = sqrt(sum(n*(1 - cos(x)) for n in range(21))/105)", of_chord},
       {"f = sqrt(mean(2 - 2*cos(x) + 0*n for n in range(20)))", of_chord},
       {"f = sqrt(nansum(n < 18 ? nan : 1 - cos(x) for n in range(20)))", of_chord},
       {"f = sqrt(min(n - n*cos(x) for n in range(2, 22)))", of_chord},
       {"f = sqrt(sum((2 - 4*n)*cos(n*x) for n in range(2)))", of_chord},
       {"f = sqrt(sum(sum(n*m*(1 - cos(x)) for n in range(2)) for m in range(21))/105)", of_chord},
       {"f = (sum(n*(1 - cos(x))^2 for n in range(21))/52.5)^0.25", of_chord},
       {"f = sqrt(sum(sqrt(n - n*cos(x))^2 for n in range(1, 4))/3)", of_chord}});
  for (const double x : {1e-9, 3e-8, 1e-6}) {
    check_all({{"diff(log(prod(1 - cos(n*x) for n in range(1, 3))), x)", x,
                1 / std::tan(x / 2) + 2 / std::tan(x)}},
              Demand::RightOrNan);
  }
}

TEST_CASE("that holds where the argument cancels in a loop") {
  check_beside_zero(
      {{"s = 2; repeat 2 { s = s - cos(x) }; f = sqrt(s)", of_chord},
       {"s = 1 - cos(x); repeat 3 { s = 2*s }; f = sqrt(s)/2", of_chord},
       {"s = 2; repeat 2 { repeat 2 { s = s - cos(x)/2 } }; f = sqrt(s)", of_chord},
       {"s = 2; t = 0; repeat 3 { t = s; s = s - cos(x) }; f = sqrt(t)", of_chord},
       {"s = 2; n = 0; repeat 9 while n < 2 { s = s - cos(x); n = n + 1 }; f = sqrt(s)", of_chord},
       {"s = 0; repeat 2 { s = s + sum(n - n*cos(x) for n in range(2)) }; f = sqrt(s)", of_chord}});
}

TEST_CASE("that holds where one iteration rounds and a later one takes the root") {
  check_slope_beside_zero(
      {{"s = 0; f = 0; repeat 2 { f = sqrt(s); s = 2 - 2*cos(x) }", of_chord},
       {"s = 0; f = 0; repeat 2 { f = sqrt(2 - 2*s); s = cos(x) }", of_chord},
       {"s = 1; t = 1; f = 0; repeat 3 { f = log(t); t = s; s = 1 - cos(x) }", of_log_versine},
       {"s = 2 - 2*cos(x); f = 0; repeat 2 { repeat 2 { f = sqrt(s) }; s = s + 0*f }", of_chord},
       {"s = 0; f = 0; repeat 2 { f = sum(n*sqrt(s) for n in range(21))/210; s = 2 - 2*cos(x) }",
        of_chord}});
}

TEST_CASE("that holds where the state feeds back") {
  check_slope_beside_zero(
      {{"s = 1; repeat 1 { s = s + s*(2*sin(x/2))^2 }; f = sqrt(s - 1)", of_chord},
       {"s = 1; repeat 1 { s = s*cos(x) }; f = sqrt(2 - 2*s)", of_chord},
       {"s = 1; repeat 64 { s = s*cos(x)^(1/64) }; f = log(1 - s)", of_log_versine},
       {"g(s) = { repeat 1 { s = s + s }; s }; f = sqrt(g(g(g(g(g(g(g(1 - cos(x)))))))))/8",
        of_chord},
       {"s = 1 - cos(x); repeat 3 { s = s + s }; f = sqrt(s)/2", of_chord},
       {"s = 1 - cos(x); repeat 3 { s = sum(n*s for n in range(21))/105 }; f = sqrt(s)/2",
        of_chord},
       {"p = 0; v = 1 - cos(x); repeat 5 { t = v; v = -p; p = t }; f = log(p)", of_log_versine},
       {"a = 1; b = cos(x); repeat 2 { t = a; a = b; b = t }; f = log(a - b)", of_log_versine}});
}

TEST_CASE("that holds for the second derivative of such state, and in single precision") {
  check_beside_zero({{"s = 1; repeat 1 { s = s + s*(2*sin(x/2))^2 }; f = sqrt(s - 1)", of_chord}});
}

TEST_CASE("that holds where a root cancels in turn") {
  const auto of_arc_less_chord = [](double x) {
    const double rest = x * x * x / 24 * (1 - x * x / 80 + std::pow(x, 4) / 13440);
    const double slope = 2 * std::pow(std::sin(x / 4), 2) / rest;
    return std::array{slope, std::sin(x / 2) / 2 / rest - slope * slope};
  };
  for (const char* formula :
       {"2*log(sqrt(x - sqrt(2 - 2*cos(x))))", "log(x - cbrt((2 - 2*cos(x))^1.5))",
        "log(acos(cos(x)) - 2*sin(x/2))"}) {
    const Values points{1e-9, 3e-5, 1e-4, 3e-4, 1e-3, 0.01, 0.25};
    const Values found =
        values(std::string("f = ") + formula + "; [diff(f, x), diff(f, x, 2)]", {{"x", points}});
    for (std::size_t i = 0; i < found.size(); ++i) {
      const double x = points[i % points.size()];
      const double value = of_arc_less_chord(x).at(i / points.size());
      CAPTURE(formula, i, x, found[i], value);
      CHECK(((std::isnan(found[i]) && x < 0.25) || std::abs(found[i] / value - 1) <= 1e-4));
    }
  }
  check_all({{"diff((1 - cos(x))^1.5/x^2, x)", 1e-9, M_SQRT2 / 4},
             {"diff(sqrt(1 - cos(x))/x, x)", 3e-5, -3e-5 * M_SQRT2 / 24},
             {"diff(sqrt(1 - cos(x))/sqrt(1 - cos(2*x)), x)", 3e-5, 3e-5 / 8}},
            Demand::RightOrNan);
}

TEST_CASE("that holds under a logarithm and its kin") {
  check_beside_zero({{"f = log(1 - cos(x))", of_log_versine},
                     {"f = log1p(-cos(x))", of_log_versine},
                     {"f = log(2)*log2(abs(cos(x) - 1))", of_log_versine},
                     {"f = sum(n*log(1 - cos(x)) for n in range(21))/210", of_log_versine},
                     {"f = log(1 + cos(x)) - 2*atanh(cos(x))", of_log_versine},
                     {"f = log(exp(x) - 1 - x)", [](double x) {
                        double term = 0.5;
                        double rest = 0;
                        for (int n = 3; n < 20; term *= x / n++) rest += term;
                        const double slope = std::expm1(x) / (x * x * rest);
                        return std::array{slope, std::exp(x) / (x * x * rest) - slope * slope};
                      }}});
  for (const double x : {1e-9, 3e-8, 1e-7}) {
    check_all({{"diff(ellipk(cos(x)^2), x)", x, -1 / x},
               {"laplacian(ellipk(cos(x)^2))", x, 1 / (x * x)},
               {"diff(k0(1 - cos(x)), x)", x, -2 / x},
               {"diff(exp1(1 - cos(x)), x)", x, -2 / x},
               {"diff(log(1 - expit(x)), x)", -2 * std::log(x), -1}},
              Demand::RightOrNan);
  }
}

TEST_CASE("that holds under a square or a norm") {
  check_beside_zero({{"f = ((2 - 2*cos(x))^2)^0.25", of_chord},
                     {"f = ((2 - 2*cos(x))^4)^0.125", of_chord},
                     {"f = sqrt(hypot(2 - 2*cos(x), 0))", of_chord},
                     {"f = sqrt(sqrt(4*abs2(complex(1 - cos(x), 0))))", of_chord},
                     {"f = log(norm([0, 1 - cos(x), 4*sin(x/2)^2]))", of_log_versine}});
  for (const double x : {1e-9, 3e-8, 1e-7}) {
    check_all({{"diff(hypot(1 - cos(x), x^2), x)", x, std::sqrt(5) * x},
               {"diff(sqrt((1 - cos(x))^2 + x^4), x)", x, std::sqrt(5) * x},
               {"diff(atan2(1 - cos(x), x^2), x)", x, -x / 15},
               {"diff(diff(y*((2 - 2*cos(x))^2)^0.25, x), y)", x, 1}},
              Demand::RightOrNan);
  }
}

TEST_CASE("squares, sums and loops that come near 0 with no harm leave a derivative its value") {
  check_all({{"diff(sqrt((x^2 - 1)^2), x)", 1 + 0x1p-45, 2},
             {"diff(log(1 - x^2), x)", 1 - 0x1p-45, -0x1p45},
             {"diff(log(abs(1 - x^2)), x)", 1 + 0x1p-45, 0x1p45},
             {"diff(hypot(1 - cos(x), sin(x)), x)", 1e-14, 1},
             {"diff(sqrt((1 - cos(x))^2 + sin(x)^2), x)", 1e-16, 1},
             {"diff(sqrt(sum((n*x^2 - n)^2 for n in range(3))/5), x)", 1 + 0x1p-45, 2},
             {"diff(log(sum(n*exp(-x^2) for n in range(30))), x)", 20, -40},
             {"s = x*x; repeat 90 { s = s - s/2 }; diff(log(s), x)", 2, 1},
             {"s = x; repeat 60 { s = s - (s*s - x)/(2*s) }; diff(log(s), x)", 2, 0.25},
             {"p = x*x; v = 0; repeat 90 { p = p/2 + v/4; v = -p }; diff(log(abs(p)), x)", 2, 1}},
            Demand::Right);
}

TEST_CASE("errors that undo themselves in a long loop leave a derivative its value") {
  check_all(
      {{"s = 1; repeat 200 { s = s - (log(s) - x)*s }; diff(sqrt(s), x)", 2, M_E / 2},
       {"s = 1; repeat 200 { s = 2*s - sum(n*s*s*x for n in range(21))/210 }; diff(log(s), x)", 0.5,
        -2},
       {"p = x; v = 0; repeat 6000 { v = v - p; p = p + v }; diff(sqrt(p*p + v*v), x)", 2, 1},
       {"z = complex(x, 0); repeat 400 { z = z + z*(1i - 1) }; diff(log(abs(z)), x)", 2, 0.5},
       {"s = x*x; repeat 9 { repeat 20 { s = s - s/2 }; s = 3*s - s }; diff(log(s), x)", 2, 1}},
      Demand::Right);
}

TEST_CASE("a mixed derivative of a root passes through one loop and then another") {
  check_all({{"a = x; b = y; repeat 3 { a = a + x; b = b + y }; repeat 2 { a = sqrt(3 + a - b) }; "
              "diff(diff(sqrt(9 - a*b), x), y)",
              0.25, -1 / (3 * std::sqrt(5))}},
            Demand::Right);
}

TEST_CASE("a derivative keeps its value where a branch point is crossed, or does not matter") {
  check_all({{"diff(sqrt(1 - x^2), x)", 1, -HUGE_VAL},
             {"diff(sqrt(1 - x^2), x)", 1 - 0x1p-40, -(1 - 0x1p-40) / std::sqrt(0x1p-39 - 0x1p-80)},
             {"diff(asin(x^2), x)", 1, HUGE_VAL},
             {"diff(acosh(exp(x)), x)", 0, HUGE_VAL},
             {"diff(j0(sqrt(2 - 2*cos(x))), x)", 1e-7, -0.5e-7},
             {"diff(lpmv(2, 2, 1/hypot(x, 1)), x)", 1e-9, 6e-9},
             {"laplacian(sum((1 - cos(x))^n for n in range(40)))", 1e-9, 1},
             {"diff(jv(1, 1 - cos(x)), x)", 1e-9, 0.5e-9},
             {"c = cos(x); diff(diff(lpmv(0, 2, c), x), c)", 0.5, -3 * std::sin(0.5)},
             {"diff(asin(x^2), x, 8) > 0", 0.999, 1},
             {"diff(x < 0.1 ? x : acos(cos(x)), x)", 1e-9, 1}},
            Demand::Right);
}

TEST_CASE("a harmonic that is continued through a pole has its slope there") {
  check_all({{"diff(sign(x)*real(sph_harm_y(1, 1, x, 0)), x)*sqrt(8*pi/3)", 0, -1}}, Demand::Right,
            GENERATE(Precision::Double, Precision::Single));
}

TEST_CASE("the far pole of a harmonic is pi as the precision of the call rounds it") {
  const char* slope = "diff(real(sph_harm_y(1, 1, x, 0)), x)*sqrt(8*pi/3)";
  const auto past_pi = static_cast<double>(static_cast<float>(M_PI));
  check_all({{slope, M_PI, 1}}, Demand::Right, GENERATE(Precision::Double, Precision::Single));
  check_all({{slope, past_pi, -1}}, Demand::Right);
}

TEST_CASE("away from a tie, a while and a nansum leave the derivative as it is") {
  check_all({{"s = 1; repeat 1 while x != 0 { s = x*x }; diff(s, x)", 2, 4},
             {"s = x; repeat 9 while s < 9 { s = s*x }; laplacian(s)", 2, 48},
             {"diff(nansum(n < 2 ? nan : n*x*x for n in range(30)), x)", 2, 1736},
             {"diff(any(x > n for n in range(2)) ? x*x : 0, x)", 2, 4}},
            Demand::Right, GENERATE(Precision::Double, Precision::Single));
}

TEST_CASE("a table is level at infinity, even if a loop or a sum leads there") {
  check_all({{"s = x; repeat 2 { s = s*(k + 1) }; diff(interp(1/s, knots, knots), k)", 0, 0},
             {"s = x; repeat 2 { s = s*(k + 1) }; diff(interp(-1/s, [0, 1], [2, 5]), k)", 0, 0},
             {"s = sum(x*(k + n) for n in range(30)); diff(interp(1/s, knots, knots), k)", 0, 0}},
            Demand::Right);
}

TEST_CASE("at a true kink the derivative is the mean of the two slopes") {
  check_all({{"diff(min(2*x, 3*x) + max(5*x, 8*x), x)", 0, 9},
             {"diff(interp(x, [0, 1, 2], [0, 1, 5]), x)", 1, 2.5},
             {"diff(interp(x, knots, knots), x)", 1, 0.5},
             {"diff(sqrt(x^2) + norm([x, 2*x]) + abs(x*1i) + sign(x), x)", 0, 0},
             {"diff(sqrt(x), x)", 0, HUGE_VAL},
             {"diff(x > 0 ? x*log(x) : 0, x)", 0, 0},
             {"diff(x > 0 ? x^2*log(x) : 0, x)", 0, 0},
             {"diff(y >= 0 ? x : 0, x)", 0, 1},
             {"f = y/y/x; diff(isnan(f) ? 3*x : f, x)", 1, 3},
             {"r = hypot(x, y); laplacian(r > 0 ? 1/r : 0)", 0, 0}},
            Demand::Right);
}

TEST_CASE("a tie in a min or max over an index has each side's own slope") {
  check_all({{"diff(sign(x)*max(n*x for n in range(1, 30)), x)", 0, 14},
             {"diff(sign(k)*min(k*knots[j] for j), k) + x", 0, -1},
             {"diff((x > 0)*max(n*x for n in range(1, 30)), x)", 0, 14.5},
             {"diff(abs(x) + max(x + n for n in range(30)), x)", 0, 1},
             {"diff(max(abs(x*(n - 9) + 1) for n in range(30)), x)", 0, 5.5},
             {"diff(max(abs(x*(n - 9)) for n in range(30)), x)", 0, 0}},
            Demand::Right, GENERATE(Precision::Double, Precision::Single));
}

TEST_CASE("a kink in a reduction is not lost in a later one") {
  check_all(
      {{"diff(max(max(x*(n - 9), 0) for n in range(30)), x)", 0, 5.5},
       {"diff(max(sum(max(x*m*(n - 9), 0) for m in range(21)) for n in range(30)), x)", 0, 1155},
       {"diff(sign(x)*sum(max(m*n*x for m in range(30)) for n in range(21)), x)", 0, 3045},
       {"s = 0; t = 0; repeat 2 { t = s*sign(x); s = sum(abs(n*x) for n in range(21)) }; "
        "diff(t, x)",
        0, 210}},
      Demand::RightOrNan);
}

TEST_CASE("the derivative of an ordinary formula has no code for other points", "[once]") {
  const Axes axes{{"x", linspace(0, 1, 9)}, {"y", linspace(0, 1, 9)}};
  const auto code = [&](const char* formula) {
    return engine().show(Listing::Cuda, formula, axes);
  };
  CHECK_THAT(code("laplacian(exp(-x*x - y*y)*sin(x*y) + x^5/(1 + y))"), !Contains("repeat"));
  CHECK_THAT(code("laplacian(log(2 + cos(x*y)) + log(x + y))"), !Contains("repeat"));
  CHECK_THAT(code("diff(abs(x*y), x)"), Contains("repeat"));
}

TEST_CASE("a limit runs no native function under a choice that does not take it", "[once]") {
  static std::atomic<int> calls;
  const Engine own = engine().with_definitions(Definitions().add_native(
      "host", {.arity = 1, .callback = [](void*, const double* x) { return ++calls, x[0]; }}));
  const Axes axes{{"x", Values{0, 1000}}, {"y", Values{-1}}};
  const Values found =
      flat(own.eval("diff(abs(x) + (y > 0 ? exp(host(y)*x)*exp(-x) : 0), x)", axes));
  CHECK(found[1] == 1);
  CHECK(calls == 0);
}

TEST_CASE("a function of one point settles its derivatives too", "[once]") {
  const auto slope =
      engine().function("diff(max(x, 0) + log1p(exp(-abs(x))) + 1/(exp(x) + 1), x)", {"x"});
  CHECK(slope(0.0) == 0.25);
  CHECK(slope(1000.0) == 1);
}

TEST_CASE("a derivative by an axis of an array that does not depend on it is refused") {
  const Axes axes{{"x", linspace(0, 1, 3)}, {"y", linspace(0, 1, 3)}};
  const Inputs inputs{{"u", on_device<double>({1, 2, 4})}, {"k", 2}};
  for (const char* formula : {"v[i] = u[i] + k*laplacian(u[i])", "v[i] = diff(k*floor(u[i])*y, x)",
                              "diff(u, x)", "v[i] = div([u[i], y])", "v[i] = grad(u[i]*x)[1]",
                              "diff(u[0], x)", "v[i] = diff(diff(k*u[i], k), x)"}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, axes, inputs), Contains("stencil"));
  }
  CHECK_SAME(values("max(laplacian(u[1]*x) + diff(diff(u[1]*x, x), x))", axes, inputs), {0});
  CHECK_SAME(values("max(grad(sum(u[n]*x^n for n)) for x, y)", axes, inputs), {10, 0});
}
