// Formulas whose cost must follow their job. bench/growth.py has the times.
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

Inputs long_array() {
  Values u(3000);
  for (std::size_t j = 0; j < u.size(); ++j) u[j] = std::sin(static_cast<double>(j)) + 0.25;
  return {{"u", on_device(u)}};
}

}  // namespace

TEST_CASE("a recurrence of 1,000 functions is not expanded 2^1000 times") {
  std::string formula = "T0(t) = 1; T1(t) = t; ";
  for (int n = 2; n <= 1000; ++n)
    formula += fmt::format("T{}(t) = 2*t*T{}(t) - T{}(t); ", n, n - 1, n - 2);
  CHECK_SAME(values(formula + "T1000(x)", {{"x", Values{0.3, 1}}}),
             {std::cos(1000 * std::acos(0.3)), 1}, 1e-11);
}

TEST_CASE("a polynomial of 200,000 operations is within the limits", "[once]") {
  CHECK_SAME(interpreted(repeated("@*x**3*y", 50'000, " + "), {{"x", Values{2}}, {"y", Values{3}}}),
             {24.0 * 25'000 * 50'001});
}

TEST_CASE("the 8th derivative passes through a loop") {
  // The value is mpmath's, at 50 digits.
  CHECK_SAME(values("s = x; repeat 10 { s = cos(s) }; " + nested("diff(", "s", ", x)", 8),
                    {{"x", Values{0.5}}}),
             {6.2816444721818797}, 1e-10);
}

TEST_CASE("the orders of a Bessel function's derivatives merge", "[once]") {
  // At 0, the 40th derivative of j0 is binomial(40, 20)/2^40.
  CHECK_SAME(interpreted(nested("diff(", "j0(x)", ", x)", 40), {{"x", Values{0}}}),
             {137846528820 / 0x1p40}, 1e-14);
}

TEST_CASE("a gradient by 400 inputs is within the limits", "[once]") {
  Inputs inputs;
  for (int n = 1; n <= 400; ++n) inputs.emplace_back(fmt::format("a{}", n), 1.5);
  CHECK_SAME(interpreted("f = " + repeated("(a@ - x)^2", 400, "+") + "; " +
                             repeated("diff(f, a@)", 400, "+"),
                         {{"x", Values{1}}}, inputs),
             {400});
}

TEST_CASE("index names and loops in sequence do not add up to a limit") {
  const Axes axes{{"x", Values{1, 2}}};
  CHECK_SAME(values(repeated("sum(x*n@ for n@ in range(3))", 70, " + "), axes), {210, 420});
  CHECK_SAME(values("s = x; " + repeated("repeat 3 { s = s + 1 }; ", 200) + "s", axes), {601, 602});
}

TEST_CASE("a loop of long reductions at one point has the bits of its unrolled form") {
  const char* step = GENERATE(
      "m = m + mean(tanh(u[j] - m) for j)",
      "m = m/2 + mean((u[j] - mean(u[l] for l))^2*cos(m) for j)",
      "a = max(u[j]*m for j); n = n + sum(u[j] > m for j); m = mean(sin(u[j] + a) for j) + n/1e4",
      "m = mean(mean(sin(u[j]*m + l) for l in range(40))^2 for j)",
      "m = u[argmin(abs(u[j] - m/2) for j)]", "m = mean(exp(1i*u[j])*m for j)",
      "m = mean(u[j]*m*[1, 2] for j)");
  CAPTURE(step);
  const std::string start = "m = 0.5; n = 0; ";
  const std::string loop = fmt::format("{}repeat count {{ {} }}; m", start, step);
  Inputs inputs = long_array();
  inputs.emplace_back("count", 3);
  CHECK_THAT(engine().show(Listing::Plan, loop, {}, inputs), Contains("ends an iteration"));
  CHECK_SAME(values(loop, {}, inputs), values(start + repeated(step, 3, "; ") + "; m", {}, inputs));
}

TEST_CASE("such a loop heeds its count and its condition, and checks what it reads") {
  const Inputs inputs{{"u", on_device(Values(2048, 1))}};
  const auto loop = [](std::string_view head, std::string_view end = "m") {
    return fmt::format("m = 3; repeat {} {{ m = mean(2*u[j]*m for j) }}; {}", head, end);
  };
  CHECK_SAME(values(loop("0"), {}, inputs), {3});
  CHECK_SAME(values(loop("10^15 while m < 100"), {}, inputs), {192});
  CHECK_SAME(values(loop("2 while m < 100"), {}, inputs), {12});
  CHECK_SAME(values(loop("5 while m > 3"), {}, inputs), {3});
  CHECK_SAME(values(loop("2", "m*x + sum(m*u[j] for j)"), {{"x", Values{0, 1}}}, inputs),
             {24576, 24588});
  CHECK_SAME(values("m = a; repeat 3 { m = mean(u[j]*m*m for j) }; diff(m, a)", {},
                    {inputs[0], {"a", 2.0}}),
             {1024});
  // Each statement runs the loop from its start.
  CHECK_SAME(
      values(loop("2", "a[i] = m*u[i]; b[i] = a[wrap(i+1)] + m; sum(b[i] for i)"), {}, inputs),
      {24 * 2048});

  const std::string gathers =
      "n = 0; repeat {} {{ n = n + 500*max(u[j + n] for j in range(1024)) }}; n";
  CHECK_SAME(values(fmt::format(fmt::runtime(gathers), 3), {}, inputs), {1500});
  CHECK_THAT(complaint(fmt::format(fmt::runtime(gathers), 4), {}, inputs), Contains("2523"));
}

TEST_CASE("such loops nest, and run a loop that their state does not enter once") {
  const Inputs inputs = long_array();
  const auto plan = [&](const std::string& formula) {
    return engine().show(Listing::Plan, formula, {}, inputs);
  };
  const std::string step = "m = m + mean(tanh(u[j] - m*p) for j)";
  const std::string start = "p = 0.3; repeat 9 { p = cos(p) }; m = 0.5; ";
  const std::string flat = start + "repeat 6 { " + step + " }; m";
  CHECK_THAT(plan(flat), Contains("at most 6, and repeats 1 step before"));
  CHECK_THAT(plan(flat), !Contains("1 repeat, 1 tanh"));
  const Values expected = values(start + repeated(step, 6, "; ") + "; m", {}, inputs);
  CHECK_SAME(values(flat, {}, inputs), expected);

  const std::string twice = start + "repeat 3 { repeat 2 { " + step + " } }; m";
  CHECK_THAT(plan(twice), Contains("at most 3,") && Contains("at most 2,"));
  CHECK_SAME(values(twice, {}, inputs), expected);

  // The inner loop is no stepped one, but changes with each iteration.
  const std::string inner = "q = m; repeat 4 { q = cos(q*p) }; m = mean(sin(u[j] + q) for j)";
  CHECK_SAME(values(start + "repeat 3 { " + inner + " }; m", {}, inputs),
             values(start + repeated(inner, 3, "; ") + "; m", {}, inputs));
}
