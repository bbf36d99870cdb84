// Each kind of axis, and windows of them.
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

TEST_CASE("axes have the coordinates that their rules give") {
  const auto rule = [](std::int64_t n, double offset, double step, double start) {
    return tabulate({n},
                    [&](auto at) { return (static_cast<double>(at[0]) + offset) * step + start; });
  };
  Values spaced = rule(50, 0, (0.7 - 0.1) / 49, 0.1);
  spaced.back() = 0.7;
  const std::vector<std::pair<Axis, Values>> cases{
      {linspace(0.1, 0.7, 50), spaced},
      {linspace(2, 5, 1), {2}},
      {linspace(1, -1, 3), {1, 0, -1}},
      {cells(0.1, 0.7, 37), rule(37, 0.5, (0.7 - 0.1) / 37, 0.1)},
      {periodic(0.1, 0.7, 37), rule(37, 0, (0.7 - 0.1) / 37, 0.1)},
      {geomspace(1, 1e4, 5), {1, 10, 100, 1000, 1e4}},
      {geomspace(-8, -1, 4), {-8, -4, -2, -1}},
      {range(4), {0, 1, 2, 3}},
      {Values{3, -0.0, 1e-310, INFINITY}, {3, -0.0, 1e-310, INFINITY}}};
  for (const auto& [axis, expected] : cases) {
    CHECK_SAME(axis.coordinates(), expected);
    CHECK_SAME(values("x", {{"x", axis}}), expected);
    Values rounded = expected;
    for (double& x : rounded) x = static_cast<float>(x);
    CHECK_SAME(values("x", {{"x", axis}}, {}, {.precision = Precision::Single}), rounded);
  }
}

TEST_CASE("a window keeps its parent's coordinates and indices") {
  const auto both = [](const Axis& axis) { return values("[x, index(x)]", {{"x", axis}}); };
  CHECK(both(linspace(0, 8, 5).window(1, 3)) == Values{2, 4, 1, 2});
  CHECK(both(linspace(0, 8, 5).window(1, 4).window(2, 3)) == Values{6, 3});
  CHECK(both(linspace(0, 1, 2).window(-1, 3)) == Values{-1, 0, 1, 2, -1, 0, 1, 2});
  CHECK(both(cells(0, 2, 2).window(-1, 1)) == Values{-0.5, 0.5, -1, 0});
  CHECK(both(periodic(0, 4, 2).window(-3, 3)) == Values{2, 0, 2, 0, 2, 0, 1, 0, 1, 0, 1, 0});
  CHECK(both(periodic(3, 4, 1).window(-1, 3)) == Values{3, 3, 3, 3, 0, 0, 0, 0});
  CHECK(both(Axis({5, 7, 11}).window(1, 3)) == Values{7, 11, 1, 2});
  CHECK_THROWS_WITH(Axis({5, 7, 11}).window(1, 4), Contains("no uniform step"));
  CHECK_THROWS_WITH(range(3).window(2, 1), Contains("ends before it begins"));
}

TEST_CASE("blocks of a decomposed domain have the bits of the whole") {
  const Axis x = linspace(-3, 3, 41);
  const Axis y = geomspace(1, 9, 29);
  const Options part{.region = {{7, 30}, {11, 29}}};
  CHECK_SAME(values("sin(x*y)", {{"x", x.window(7, 30)}, {"y", y.window(11, 29)}}),
             values("sin(x*y)", {{"x", x}, {"y", y}}, {}, part));
}

TEST_CASE("coords, indices and spacing") {
  const Axes axes{{"x", cells(0, 1, 2)}, {"y", linspace(1, 2, 3)}};
  CHECK(values("coords", axes) == Values{.25, .25, .25, .75, .75, .75, 1, 1.5, 2, 1, 1.5, 2});
  const Array last = eval("indices", axes, {}, {.components = Components::Last});
  CHECK(last.shape() == Shape{2, 3, 2});
  CHECK(last.to_vector<double>() == Values{0, 0, 0, 1, 0, 2, 1, 0, 1, 1, 1, 2});
  CHECK(values("spacing(x) + 10*spacing(y)", axes) == Values(6, 5.5));
  CHECK_THAT(complaint("spacing(f)", {{"f", geomspace(1, 9, 3)}}), Contains("uniform step"));
}

TEST_CASE("given points have a spacing if they are even to rounding") {
  const auto step_of = [](const Axis& axis, const Options& options = {}) {
    return values("spacing(x)", {{"x", axis}}, {}, options).at(0);
  };
  Values added{100};
  while (added.size() < 1000) added.push_back(added.back() - 0.1);
  const double step = step_of(added);
  CHECK(std::abs(step + 0.1) < 1e-13);
  CHECK(step_of(Axis(added).window(7, 8)) == step);
  CHECK(step_of(added, {.region = {{500, 503}}}) == step);
  CHECK(flat(engine().split("spacing(x)", {{"x", added}}).run(0, {{9, 10}}, {})).at(0) == step);
  for (double& x : added) x = static_cast<float>(x);
  CHECK(std::abs(step_of(added) + 0.1) < 1e-8);
  const Kernel kernel = engine().compile("spacing(x)", {{"x", linspace(0, 1, 2)}});
  CHECK(flat(kernel.eval({}, {.axes = {{"x", Values{3, 7}}}})) == Values{4, 4});
  CHECK_THROWS_WITH(kernel.eval({}, {.axes = {{"x", Values{3, 7, 8}}}}),
                    Contains("not evenly spaced"));
  for (const Values& uneven : {Values{0, 1, 3}, Values{0.1, 0.2, 0.30000001}, Values{0, NAN, 2},
                               Values{1e7, 1e7 + 1, 1e7 + 3}, Values{0, HUGE_VAL}})
    CHECK_THAT(complaint("spacing(x)", {{"x", uneven}}), Contains("not evenly spaced"));
  CHECK_THAT(complaint("spacing(x)", {{"x", Axis({0, 1, 2, 4}).window(0, 3)}}),
             Contains("not evenly spaced"));
  CHECK_THAT(complaint("spacing(x)", {{"x", Values{1}}}), Contains("only one point"));
}

TEST_CASE("bad axes are refused with their cause", "[once]") {
  CHECK_THROWS_WITH(linspace(0, 1, -1), Contains("not -1"));
  CHECK_THROWS_WITH(cells(0, NAN, 3), Contains("finite"));
  CHECK_THROWS_WITH(geomspace(-1, 1, 3), Contains("one sign"));
  CHECK_THAT(complaint("1", {{"x", range(2)}, {"x", range(2)}}), Contains("given twice"));
  CHECK_THAT(complaint("1", {{"for", range(2)}}), Contains("cannot name an axis"));
  CHECK_THAT(complaint("x", {{"x", range(2)}}, {{"x", 1}}), Contains("both an axis and an input"));
  CHECK_THAT(complaint("1", counting_axes(Shape(33, 1))), Contains("rank 32"));
}

TEST_CASE("a single coordinate is the double one, rounded", "[heavy]") {
  std::vector<Axis> all{linspace(-3, 3, 300001), linspace(0, 0x1p-20, 4097),
                        periodic(-1, 1, 999).window(-5, 1010),
                        // Each of these coordinates is halfway between two floats.
                        linspace(1 + 0x1p-24, 1 + 0x1p-24 + 0x1p-11, 4097), linspace(-0.0, 0, 9),
                        linspace(1e-42, 1e-37, 99), linspace(-1e39, 1e39, 99),
                        cells(0, 1, std::int64_t{1} << 52)
                            .window((std::int64_t{1} << 51) - 99, (std::int64_t{1} << 51) + 9)};
  Random random(5);
  for (int i = 0; i < 200; ++i) {
    const double scale = std::exp(random.real(-80, 80));
    const double a = scale * random.real(-1, 1);
    const double b = a + scale * random.real(-1, 1) * random.pick({1.0, 1e-3, 1e-8});
    const std::int64_t n = random.pick({2, 1000, 1 << 20, 1 << 30});
    const std::int64_t first = random.whole(-9, n);
    all.push_back(random.pick({linspace, cells, periodic})(a, b, n).window(first, first + 2000));
  }
  for (const Axis& axis : all) {
    Values rounded = axis.coordinates();
    for (double& x : rounded) x = static_cast<float>(x);
    CHECK_SAME(values("x", {{"x", axis}}, {}, {.precision = Precision::Single}), rounded);
  }
}
