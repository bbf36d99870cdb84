// Fast maths: it factors, agrees with precise maths to rounding, and overflows no sooner.
#include <cmath>
#include <numbers>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

void check_agrees(const char* formula, const Axes& axes, const Inputs& inputs = {},
                  DType dtype = DType::Float64) {
  CAPTURE(formula, dtype);
  const Values fast =
      values(formula, axes, inputs, {.precision = precision_of(dtype), .math = Math::Fast});
  const Values precise = values(formula, axes, inputs, {.precision = precision_of(dtype)});
  // As ratios, so that tiny values count too.
  Values ratios;
  for (std::size_t i = 0; i < fast.size(); ++i) {
    const bool are_alike =
        fast[i] == precise[i] || (std::isnan(fast[i]) && std::isnan(precise[i])) ||
        std::abs(fast[i]) + std::abs(precise[i]) < (dtype == DType::Float32 ? 1e-36 : 1e-300);
    ratios.push_back(are_alike ? 1 : fast[i] / precise[i]);
  }
  CHECK_SAME(ratios, Values(precise.size(), 1), dtype == DType::Float32 ? 2e-5 : 1e-12);
}

}  // namespace

TEST_CASE("fast maths takes exp once for each axis", "[once]") {
  const Axes axes = counting_axes({20, 30, 40});
  const std::string plan = engine().show(Listing::Plan, "exp(-(x0^2 + x1^2 + x2^2)/(2*s^2))", axes,
                                         {}, {.math = Math::Fast});
  for (const char* axis : {"x0", "x1", "x2"})
    CHECK_THAT(plan, Catch::Matches(fmt::format(R"([^]*per \({}\): [^\n]*1 exp[^]*)", axis)));
  CHECK_THAT(engine().show(Listing::Ptx, "x0*x1 + x2", axes, {}, {.math = Math::Fast}),
             Contains("fma.rn.f64"));
  CHECK_THAT(engine().show(Listing::Assembly, "x0*x1*x2 + x2", axes, {}, {.math = Math::Fast},
                           kIsArm ? "neon" : "avx2"),
             Contains(kIsArm ? "fmla" : "vfmadd"));
}

TEST_CASE("no factor of exp overflows") {
  const DType dtype = GENERATE(DType::Float64, DType::Float32);
  const Axis far = range(810).window(790, 810);
  const Axis wild =
      Values{-HUGE_VAL, -1e30, -800, -400, -50, -0.0, 1, 2, 50, 400, 800, 1e30, HUGE_VAL, NAN};
  check_agrees("exp(x - y)", {{"x", cells(790, 810, 20)}, {"y", far}}, {}, dtype);
  check_agrees("exp(x + y - z)", {{"x", wild}, {"y", wild}, {"z", wild}}, {}, dtype);
  check_agrees("exp(-(x^2 + y^2)*a)", {{"x", linspace(-3, 3, 50)}, {"y", cells(-3, 3, 70)}},
               {{"a", 0.7}}, dtype);
}

TEST_CASE("an integral over 100^8 points factors") {
  Axes axes;
  for (int i = 0; i < 8; ++i) axes.push_back({fmt::format("x{}", i), cells(-6, 6, 100)});
  const Options fast{.math = Math::Fast};
  CHECK_SAME(values("integrate(exp(-sum(coords^2)))", axes, {}, fast),
             {std::pow(std::numbers::pi, 4)}, 1e-13);
  CHECK_SAME(values("mean(x0^2*cos(0*x1))", axes, {}, fast), {12 - 0.12 * 0.12 / 12}, 1e-13);
}

TEST_CASE("factored sums agree with plain ones, however large their factors") {
  const Axes axes{{"x", linspace(790, 810, 21)}, {"y", geomspace(795, 805, 18)}, {"z", range(19)}};
  const Inputs inputs{{"u", make_array({19}, scrambled(1))}};
  for (const char* formula :
       {"sum(exp(x - y) for x, y)", "integrate(-(x < 795)*exp(x - y*(1 + z/800))/y for x, y)",
        "sum(1e-300*exp(x/2)*1e-40*exp(y/2)*(u^2 + 1))",
        "sum(cosh(x - 100)*exp(-x - y + 900)*cosh(y - 100)*1e-300 for x, y, z)",
        "sum([x*y, exp(-1e300*(x + y)), x*z/(y - 790)])", "sum(x*exp(y + (z > 5 ? nan : -800)))",
        "sum(1e-300*x/(y*1e-310) for x, y, z)", "sum((x > 900)*exp(y - 800) for x, y, z)"}) {
    check_agrees(formula, axes, inputs);
  }
  check_agrees("sum(exp(x - y)*z)", axes, {}, DType::Float32);
}

TEST_CASE("a factored sum is finite where the largest terms of its exponent cancel") {
  for (const double size : {1e20, 1e306, 1.7e308}) {
    CAPTURE(size);
    const Axes axes{{"x", linspace(size / 2, size, 20)}, {"y", linspace(size, size, 20)}};
    check_agrees("sum(exp(x - y))", axes);
    check_agrees("sum(3*exp(x/2 - y))", axes);
    check_agrees("sum(exp(x - y/2))", axes);
  }
}

TEST_CASE("a factored sum survives an extreme scale, and quotients stay exact") {
  const Axes axes{{"x", linspace(0, 1, 40)}, {"y", linspace(3, 4, 40)}};
  const Options fast{.math = Math::Fast};
  for (const double t : {0.0, 1e-300}) {
    CHECK_SAME(values("[sum(exp((x - y)/t)), sum(exp((x + y)*(-1/t)))]", axes, {{"t", t}}, fast),
               {0, 0});
  }
  CHECK_SAME(values("sum(exp((x - y)/t))", axes, {{"t", 1e-40}},
                    {.precision = Precision::Single, .math = Math::Fast}),
             {0});
  CHECK_SAME(values("floor(n/a)", {{"n", Axis({49, 98})}}, {{"a", 49}}, fast), {1, 2});
}
