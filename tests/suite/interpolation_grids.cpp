// interp in several dimensions.
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// F[i,j] is xs[i]^2*(1 + ys[j]^2).
Inputs sheet_table() {
  const Values xs{0, 1, 3};
  const Values ys{0, 1, 2, 4};
  return {{"xs", on_device(xs)},
          {"ys", on_device(ys)},
          {"F", make_array({3, 4}, [&](const Point& p) {
             const double x = xs[static_cast<std::size_t>(p[0])];
             const double y = ys[static_cast<std::size_t>(p[1])];
             return x * x * (1 + y * y);
           })}};
}

}  // namespace

TEST_CASE("interp in a product of two tables is the product of their lines") {
  const Axes axes{{"x", Axis({-1, 0, 0.25, 1, 2, 3, 9})}, {"y", Axis({-5, 0, 0.5, 2, 3, 4, 7})}};
  const std::string sheet = "f = interp([x, y], [xs, ys], F); ";
  const std::string lines =
      "f = interp(x, [0, 1, 3], [0, 1, 9])*interp(y, [0, 1, 2, 4], [1, 2, 5, 17]); ";
  for (const char* use : {"f", "grad(f)", "diff(diff(f, x), y)"}) {
    CAPTURE(use);
    CHECK_SAME(values(sheet + use, axes, sheet_table()), interpreted(lines + use, axes), 1e-15);
  }
  CHECK_SAME(
      values(sheet + "f", {{"x", Axis({NAN, HUGE_VAL})}, {"y", Axis({1, NAN})}}, sheet_table()),
      {NAN, NAN, 18, NAN});
  CHECK_SAME(values(sheet + "grad(f)", {{"x", Values{0.5}}, {"y", Values{NAN}}}, sheet_table()),
             {NAN, NAN});
}

TEST_CASE("interp takes any rank, axes as knots, and a complex table that is assigned") {
  const Axes axes{{"x", linspace(0, 2, 3)}, {"y", Axis({-1, 0.5, 4})}, {"z", range(2)}};
  CHECK_SAME(values("T[i,j,k] = x[i]*y[j] + 1im*z[k]; v[m] = interp(p[m,:], coords, T)", axes,
                    {{"p", make_array({2, 3},
                                      [](const Point& at) {
                                        return static_cast<double>(1 + at[0] + at[1]) / 4;
                                      })}},
                    {.results = {"v"}}),
             {0.125, 0.75, 0.375, 1}, 1e-15);
  CHECK_SAME(values("interp([2], [xs], xs)", {}, sheet_table()), {2});
}

TEST_CASE("interp refuses a grid of knots that does not fit its table") {
  Inputs inputs = sheet_table();
  inputs.emplace_back("down", on_device<double>({0, 2, 1, 4}));
  inputs.emplace_back("k", 0.5);
  const auto why = [&](const char* formula) { return complaint(formula, {}, inputs); };
  for (const char* formula :
       {"interp([k, k], [xs, down], F)", "diff(interp([k, 1], [xs, down], F), k)"})
    CHECK_THAT(why(formula), Contains("must not decrease"));
  CHECK_THAT(why("interp([k, k], [ys, xs], F)"), Contains(" in F (dimension"));
  CHECK_THAT(why("interp([k, k], [xs, xs], F)"), Contains("4 in F (dimension 1)"));
  CHECK_THAT(why("interp([k, k, k], [xs, ys], F)"), Contains("2 dimensions of its table"));
  CHECK_THAT(why("interp(k, [xs, ys], F)"), Contains("but has 1"));
  CHECK_THAT(why("interp([k, k], [xs, ys], xs)"), Contains("2 dimensions, but xs has 1"));
  CHECK_THAT(why("interp([k, k], [xs, F], F)"), Contains("1 dimension, but F has 2"));
  CHECK_THAT(why("interp([k, k], [xs, 2*ys], F)"), Contains("assign it first"));
  CHECK_THAT(why("interp([k, 1i], [xs, ys], F)"), Contains("complex"));
  CHECK_THAT(why("G[i,j] = F[i,j+1] - F[i,j]; interp([k, k], [xs, ys], G)"),
             Contains("needs all of its table"));
  CHECK_THAT(why("np.interp([k, k], [xs, ys], F)"), Contains("several dimensions"));
}
