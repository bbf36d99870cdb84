// Algebra that is tempting, and wrong for some values.
#include <cmath>

#include <fmt/ranges.h>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

const Values& awkward() {
  static const Values all{-HUGE_VAL, -1e308, -8,  -1, -0.3, -5e-324, -0.0,     0,
                          5e-324,    1e-200, 0.1, 1,  49,   1e200,   INFINITY, NAN};
  return all;
}

}  // namespace

TEST_CASE("no rewrite changes a negative, zero, infinite or NaN value") {
  using Rule = std::pair<const char*, double (*)(double)>;
  const std::vector<Rule> rules{
      {"x*0", [](double x) { return x * 0; }},
      {"x + 0", [](double x) { return x + 0; }},
      {"0 - x", [](double x) { return 0 - x; }},
      {"x - x", [](double x) { return x + -x; }},
      {"x/x", [](double x) { return x == 0 || !std::isfinite(x) ? NAN : 1.0; }},
      {"0/x", [](double x) { return 0 / x; }},
      {"x/49", [](double x) { return x / 49; }},
      {"1/(1/x)", [](double x) { return 1 / (1 / x); }},
      {"-(x - 1)", [](double x) { return -(x - 1); }},
      {"(x + 1e17) - 1e17", [](double x) { return (x + 1e17) - 1e17; }},
      {"x*1e200*1e-200", [](double x) { return x * 1e200 * 1e-200; }},
      {"x*3 + x*-2", [](double x) { return x * 3 + x * -2; }},
      {"sqrt(x)^2", [](double x) { return std::sqrt(x) * std::sqrt(x); }},
      {"sqrt(x^2)", [](double x) { return std::sqrt(x * x); }},
      {"(x^2)^0.5", [](double x) { return std::sqrt(x * x); }},
      {"x^0.5", [](double x) { return x == -HUGE_VAL ? INFINITY : std::sqrt(x) + 0; }},
      {"x^0", [](double) { return 1.0; }},
      {"1^x", [](double) { return 1.0; }},
      {"x^-1", [](double x) { return 1 / x; }},
      {"isnan(x^(1/3))", [](double x) { return std::isnan(std::pow(x, 1.0 / 3)) ? 1.0 : 0.0; }},
      {"isnan(exp(log(x)))", [](double x) { return x >= 0 ? 0.0 : 1.0; }},
      {"isinf(log(exp(x)))", [](double x) { return std::abs(x) > 800 ? 1.0 : 0.0; }},
      {"x == x", [](double x) { return std::isnan(x) ? 0.0 : 1.0; }},
      {"not x < 1", [](double x) { return x < 1 ? 0.0 : 1.0; }},
      {"x > 0 ? x : -x", [](double x) { return x > 0 ? x : -x; }},
      {"x < 0 ? 0 : x", [](double x) { return x < 0 ? 0 : x; }},
      {"x != 0 ? x : 0", [](double x) { return x != 0 ? x : 0; }},
      {"(x > 0)*log(x) == 0", [](double x) { return x == 1 ? 1.0 : 0.0; }}};
  std::vector<std::string> formulas;
  Values expected;
  for (const auto& [formula, rule] : rules) {
    formulas.emplace_back(formula);
    std::ranges::transform(awkward(), std::back_inserter(expected), rule);
  }
  const std::string all = fmt::format("[{}]", fmt::join(formulas, ", "));
  CHECK_SAME(values(all, {{"x", awkward()}}), expected);
  CHECK_SAME(values(all, {}, {{"x", on_device(awkward())}}), expected);
}

TEST_CASE("a constant has the value that it would have as an input") {
  const std::string all =
      fmt::format("[x + y, x - y, x*y, x/y, x // y, x % y, x^y, x < y, -x, x ? y : 3, {}]",
                  fmt::join(calls_of_functions("x", "y"), ", "));
  // On a grid, functions may round otherwise, but their zeros, infinities and NaNs must agree.
  const Values ys{-HUGE_VAL, -3, -0.0, 0.5, 2, NAN};
  const Values on_grid =
      values(all, {{"x", awkward()}, {"y", ys}}, {}, {.components = Components::Last});
  auto next = on_grid.begin();
  for (const double x : awkward()) {
    for (const double y : ys) {
      CAPTURE(x, y);
      const Values folded = interpreted(fmt::format("x = {:#}; y = {:#}; {}", x, y, all));
      CHECK_SAME(interpreted(all, {}, {{"x", x}, {"y", y}}), folded);
      CHECK_SAME(Values(next, next + std::ssize(folded)), folded, 1e-11);
      for (std::size_t k = 0; k < folded.size(); ++k, ++next) {
        CAPTURE(k);
        if (folded[k] == 0 || *next == 0) CHECK_SAME({*next}, {folded[k]});
      }
    }
  }
}

TEST_CASE("a constant formula fills its grid, and empty arrays broadcast") {
  CHECK_SAME(values("2 + 1/2", counting_axes({3, 67})), Values(201, 2.5));
  CHECK_SAME(values("k", counting_axes({70}), {{"k", -0.0}}), Values(70, -0.0));
  const Inputs inputs{{"a", make_array({0, 1}, scrambled(1))},
                      {"b", make_array({1, 3}, scrambled(2))}};
  CHECK(eval("a + b", {}, inputs).shape() == Shape{0, 3});
  CHECK_SAME(values("[sum(a + b), prod(a + b)]", {}, inputs), {0, 1});
}

TEST_CASE("values at the edge of a type are not read as their neighbours") {
  const Inputs inputs{{"u", on_device<double>({1, 2, 3})}, {"a", on_device<double>({0x1p63})}};
  CHECK_THAT(complaint("v[i] = u[wrap(a[i])]", {}, inputs), Contains("not a whole number"));
  std::array<unsigned char, 3> bytes{0, 1, 255};
  CHECK_SAME(flat(Array(View::dense(bytes.data(), DType::Bool, {3}))), {0, 1, 1});
}
