// Functions of one point, in a host that watches or traps floating-point exceptions.
#include <cfenv>
#include <cmath>

#include <fmt/ranges.h>

#include "tests/support/hard_arguments.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr int kSerious = FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO;

/// False on most AArch64 cores, which have none.
bool enable_traps() { return ::feenableexcept(kSerious) != -1; }

/// The first arguments at which it raises an exception although its results are finite. Where it
/// raises none, it is called again with traps on. With a NaN, a `real` function raises none either.
std::string false_alarm(const Function& f, const std::vector<double>& arguments, bool is_real) {
  constexpr std::size_t kSpecial = 31;
  Values results(f.result_count());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    for (std::size_t j = 0; j < kSpecial + 2; ++j) {
      const std::array at{arguments[i],
                          arguments[j < kSpecial ? j : (i + j - kSpecial) % arguments.size()]};
      std::feclearexcept(FE_ALL_EXCEPT);
      f.array_pointer()(at.data(), results.data());
      const int raised = std::fetestexcept(kSerious);
      const bool is_ordinary =
          std::ranges::all_of(results, [](double r) { return std::isfinite(r); });
      if (!is_ordinary && !(is_real && std::isnan(at[0]) && std::isnan(at[1]))) continue;
      if (raised != 0) return fmt::format("{:#x} at {}", raised, fmt::join(at, ", "));
      if (!enable_traps()) continue;
      f.array_pointer()(at.data(), results.data());
      if (::fedisableexcept(kSerious) != kSerious) return "the traps were turned off";
    }
  }
  return {};
}

}  // namespace

TEST_CASE("a batch raises just the exceptions that its points call for") {
  const std::size_t count = GENERATE(1U, 3U, 5U, 19U, 35U);
  const auto raised_by = [&](const char* formula, double odd_one) {
    CAPTURE(formula, count, odd_one);
    const Function f = engine().function(formula, {"x"});
    Values x(count, 2);
    x[count / 2] = odd_one;
    Values expected;
    std::feclearexcept(FE_ALL_EXCEPT);
    for (const double at : x) expected.push_back(f(at));
    const int by_points = std::fetestexcept(kSerious);
    std::feclearexcept(FE_ALL_EXCEPT);
    Values in_place = x;
    f.batch({in_place}, {in_place});
    CHECK(std::fetestexcept(kSerious) == by_points);
    CHECK_SAME(in_place, expected);
    std::feclearexcept(FE_ALL_EXCEPT);
    if (::feenableexcept(kSerious & ~by_points) == -1) return by_points;
    f.batch({x}, {in_place});
    CHECK(::fedisableexcept(kSerious) == (kSerious & ~by_points));
    return by_points;
  };
  CHECK(raised_by("1/x", 1) == 0);
  CHECK(raised_by("log(x)/x", 1) == 0);
  CHECK(raised_by("x > 0 ? 1/x : 5", 0) == 0);
  CHECK(raised_by("x > 0 ? log(x)/x : inf", 0) == 0);
  CHECK(raised_by("x >= 0 ? sqrt(x) : nan", -1) == 0);
  CHECK(raised_by("(x < 1) + min(x, 1)", NAN) == 0);
  CHECK(raised_by("sin(x) + exp(x)", NAN) == 0);
  CHECK(raised_by("diff(atan(x), x)", 1e200) == 0);
  CHECK(raised_by("1/x", 0) == FE_DIVBYZERO);
  CHECK(raised_by("x < 1 ? log(x) : sqrt(x - 1)", 0) == FE_DIVBYZERO);
  CHECK(raised_by("x < 1 ? sqrt(x) : 1/(x + 1)", -1) == FE_INVALID);
  CHECK(raised_by("sinh(x)", 800) == FE_OVERFLOW);
}

TEST_CASE("a batch rounds in the caller's mode, and keeps it") {
  const int mode = GENERATE(FE_DOWNWARD, FE_UPWARD);
  for (const char* formula :
       {"x/3 + sqrt(x)", "exp(x/7)*sin(1e9*x)", "n = 0; repeat 9 while n < x { n = n + 1 }; n"}) {
    CAPTURE(formula, mode);
    const Function f = engine().function(formula, {"x"});
    const Values x = range(21).coordinates();
    Values expected;
    Values found(x.size());
    std::fesetround(mode);
    f.batch({x}, {found});
    for (const double at : x) expected.push_back(f(at));
    const int after = std::fegetround();
    std::fesetround(FE_TONEAREST);
    CHECK(after == mode);
    CHECK_SAME(found, expected);
  }
}

TEST_CASE("no function raises an exception where its result is ordinary") {
  const bool is_single = GENERATE(false, true);
  const std::vector<double> arguments =
      is_single ? hard_arguments<float>(300, 5) : hard_arguments<double>(300, 5);
  const auto check = [&](const std::string& formula, bool is_real) {
    CAPTURE(formula, is_single);
    const Function f = engine().function(
        formula, {"x", "y"}, {.precision = is_single ? Precision::Single : Precision::Double});
    CHECK_THAT(false_alarm(f, arguments, is_real), Catch::Equals(""));
  };
  for (const std::string& call : calls_of_functions("x", "y")) check(call, true);
  for (const char* formula : {"x // y",
                              "x % y",
                              "x^0.5",
                              "x^-2",
                              "x^3",
                              "jn(2, x)",
                              "clamp(x, y, 1)",
                              "heaviside(x, y)",
                              "min(x, y, 1)",
                              "x < y",
                              "y/(x == 0 ? 1 : x)",
                              "y*(abs(x) < 1 ? x : 1)",
                              "norm([x, y])",
                              "interp(x, [-1, 0, 0, 1e-30], [y, 1, 2, 1e30])",
                              "diff(atan(x), x)",
                              "diff(hypot(x, y), x)",
                              "1/complex(x, y)",
                              "complex(2, 1)^x",
                              "sqrt(complex(x, y))",
                              "log(complex(x, y))",
                              "tanh(complex(x, y))",
                              "atanh(complex(x, y))",
                              "v = y; repeat 3 while x > 0 and x < 1 { v = v/2 + 1/x }; v"})
    check(formula, false);
}

TEST_CASE("a function raises the exceptions that its result calls for, and keeps the host's") {
  for (const auto& [formula, expected] : {std::pair("log(x)", FE_DIVBYZERO),
                                          {"sqrt(x - 1)", FE_INVALID},
                                          {"sinh(x + 800)", FE_OVERFLOW},
                                          {"abs(complex(x, 2))/x", FE_DIVBYZERO},
                                          {"abs(complex(x, x))/x", FE_INVALID},
                                          {"sqrt(complex(x + 1e308, 1e308)) != 0", 0}}) {
    CAPTURE(formula);
    const Function f = engine().function(formula, {"x"});
    std::feclearexcept(FE_ALL_EXCEPT);
    f(0);
    CHECK(std::fetestexcept(kSerious) == expected);
    engine().function("log(x)", {"x"})(0);
    f(0);
    CHECK(std::fetestexcept(kSerious) == (expected | FE_DIVBYZERO));
  }
  const Function throwing =
      engine()
          .with_definitions(Definitions().add_native(
              "fail", [](double) -> double { throw std::domain_error("the host's own"); }))
          .function("fail(abs(complex(x, x)))", {"x"});
  std::feclearexcept(FE_ALL_EXCEPT);
  const int enabled = enable_traps() ? kSerious : 0;
  CHECK_THROWS_AS(throwing(1e200), std::domain_error);
  CHECK(::fedisableexcept(kSerious) == enabled);
}
