// interp. The Python tests compare it with NumPy's.
#include <algorithm>

#include <fmt/ranges.h>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

TEST_CASE("interp finds its segment in tables of any length") {
  for (const std::size_t n : {2U, 3U, 4U, 5U, 8U, 9U, 1000U}) {
    Random random(n);
    Values xs{0};
    Values ys{1};
    while (xs.size() < n) {
      xs.push_back(xs.back() + (random.one_in(5) ? 0 : random.real(0, 2)));
      ys.push_back(random.real(-9, 9));
    }
    Values at = xs;
    while (at.size() < n + 70) at.push_back(random.real(-1, xs.back() + 1));
    Values expected;
    for (const double x : at) {
      const auto past = static_cast<std::size_t>(std::ranges::upper_bound(xs, x) - xs.begin());
      const std::size_t k = past - 1;
      expected.push_back(past == 0 ? ys[0]
                         : past == n
                             ? ys[k]
                             : (ys[past] - ys[k]) / (xs[past] - xs[k]) * (x - xs[k]) + ys[k]);
    }
    CHECK_SAME(
        values("interp(x, xs, ys)", {{"x", at}}, {{"xs", on_device(xs)}, {"ys", on_device(ys)}}),
        expected);
    if (n > 5) continue;
    CHECK_SAME(
        values(fmt::format("interp(x, [{}], [{}])", fmt::join(xs, ", "), fmt::join(ys, ", ")),
               {{"x", at}}),
        expected);
  }
}

TEST_CASE("interp takes any real knots, and complex or infinite values") {
  const Axes axes{{"x", Axis({-HUGE_VAL, 0, 0.5, 1, 3, NAN})}};
  const Inputs inputs{{"xs", on_device<std::int16_t>({0, 1, 2})},
                      {"ys", on_device<double>({2, INFINITY, INFINITY})},
                      {"one", on_device<double>({4})}};
  CHECK_SAME(values("interp(x, xs, ys)", axes, inputs), {2, 2, INFINITY, INFINITY, INFINITY, NAN});
  CHECK_SAME(values("interp(x, one, one)", axes, inputs), Values(6, 4));
  const Inputs timed{
      {"t", on_device<std::int64_t>({1'000'000'030})},
      {"times", on_device<std::int64_t>({1'000'000'000, 1'000'000'060, 1'000'000'120})},
      {"singles", on_device<float>({1, 2, 3})}};
  CHECK_SAME(values("interp(t, times, singles)", {}, timed), {1.5}, 1e-7);
  CHECK_SAME(values("np.interp([0.5, 9], [0, 1], [1i, 2])"), {1, 0.5, 2, 0});
  CHECK_SAME(
      values("t[k] = xs[k]^2; v[i] = interp(xs[i] + 0.5, xs, t)", {}, inputs, {.results = {"v"}}),
      {0.5, 2.5, 4});
  CHECK_SAME(values("v[i] = interp(xs[i], t, xs)", {{"t", linspace(0, 4, 3)}}, inputs),
             {0, 0.5, 1});
  CHECK_SAME(values("s = 0.25; repeat 3 { s = 2*interp(s, xs, xs) }; s", {}, inputs), {2});
}

TEST_CASE("interp in single precision takes slopes that are past its range") {
  const auto [width, height] =
      GENERATE(table<float, float>({{4e-19F, 1e25F}, {4e20F, 1e-28F}, {4e14F, 1e-30F}}));
  const Axes axes{{"x", Values{width / 4, width / 2}}};
  const Inputs inputs{{"xs", on_device<float>({0, width})},
                      {"ys", on_device<float>({0, height})},
                      {"w", width},
                      {"h", height}};
  for (const char* formula : {"interp(x, xs, ys)/h", "interp(x, [0, w], [0, h])/h"})
    CHECK_SAME(values(formula, axes, inputs, {.precision = Precision::Single}), {0.25, 0.5}, 1e-7);
}

TEST_CASE("interp refuses a table that would give nonsense") {
  const Inputs inputs{{"up", on_device<double>({0, 1, 2})},
                      {"down", on_device<double>({0, 2, 1})},
                      {"gap", on_device<double>({0, NAN, 2})},
                      {"two", on_device<double>({0, 1})},
                      {"none", on_device<double>({})},
                      {"m", make_array({2, 2}, scrambled(1))},
                      {"k", 5}};
  const auto why = [&](const char* formula) { return complaint(formula, {}, inputs); };
  for (const char* formula :
       {"interp(k, down, up)", "interp(k, gap, up)", "interp(k, [1, 0], [1, 2])",
        "interp(0.5, down, up)", "diff(k*interp(0.5, down, up), k)"})
    CHECK_THAT(why(formula), Contains("must not decrease"));
  CHECK_SAME(values("interp(0, [k, 1], [1, 2])", {}, inputs), {NAN});
  CHECK_THAT(why("interp(k, up, two)"), Contains("extent 3 in up") && Contains("2 in two"));
  CHECK_THAT(why("interp(k, [1, 2], [1])"), Contains("2 knots and 1"));
  CHECK_THAT(why("interp(k, none, none)"), Contains("is empty"));
  CHECK_THAT(why("w[i] = up[i+1] - up[i]; interp(k, up, w)"), Contains("needs all of its table"));
  CHECK_THAT(why("interp(k, m, m)"), Contains("1 dimension"));
  CHECK_THAT(why("interp(k, up, 2*up)"), Contains("assign it first"));
  CHECK_THAT(why("interp(1i, up, up)"), Contains("complex"));
}
