// Reductions over indices, axes and whole arrays.
#include <cmath>
#include <map>
#include <numbers>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

TEST_CASE("each reduction, short and long, with and without NaN") {
  const std::int64_t n = GENERATE(5, 5000);
  Values terms(static_cast<std::size_t>(n), 1);
  terms[1] = terms.back() = -2;
  terms[2] = 3;
  const char* formula =
      "sum(u); prod(u); min(u); max(u); mean(u); any(u > 2); all(u > -2); argmin(u); argmax(u); "
      "nansum(u); nanmean(u); nanmin(u); nanmax(u)";
  const auto count = static_cast<double>(n);
  CHECK_SAME(values(formula, {}, {{"u", on_device(terms)}}),
             {count - 4, 12, -2, 3, (count - 4) / count, 1, 0, 1, 2, count - 4, (count - 4) / count,
              -2, 3});
  terms[3] = terms.back() = NAN;
  CHECK_SAME(values(formula, {}, {{"u", on_device(terms)}}),
             {NAN, NAN, NAN, NAN, NAN, 1, 0, 3, 3, count - 3, (count - 3) / (count - 2), -2, 3});
  const Values none = values(formula, {}, {{"u", on_device(Values(terms.size(), NAN))}});
  CHECK_SAME(Values(none.begin() + 7, none.end()), {0, 0, 0, NAN, NAN, NAN});
  CHECK(eval("sum(u)", {}, {{"u", on_device(Values(terms.size(), HUGE_VAL))}}).item() == HUGE_VAL);
}

TEST_CASE("integer, complex and vector terms") {
  const Inputs inputs{{"m", GENERATE(8, 800)}};
  const double m = inputs[0].scalar().real();
  CHECK(eval("sum(n + 9007199254740993 for n in range(m)) % 1000", {}, inputs).item() ==
        static_cast<double>(
            (static_cast<std::int64_t>(m * (m - 1) / 2) + static_cast<std::int64_t>(m) * 993) %
            1000));
  CHECK(values("sum([n, 1] for n in range(1, m + 1))", {}, inputs) == Values{m * (m + 1) / 2, m});
  CHECK(
      values("prod(n < 3 ? 1 + 1im : 1 for n in range(m)) + mean(complex(0, n) for n in range(m))",
             {}, inputs) == Values{-2, 2 + (m - 1) / 2});
  CHECK(values("argmax(-abs(n - 5) for n in range(2, m))", {}, inputs) == Values{5});
}

TEST_CASE("empty reductions") {
  const Inputs inputs{{"u", make_array({3, 0}, scrambled(0))}};
  CHECK_SAME(values("sum(u); prod(u); any(u); all(u); mean(u)", {}, inputs), {0, 1, 0, 1, NAN});
  CHECK(values("v[i] = sum(u[i,j] for j)", {}, inputs) == Values(3, 0));
  CHECK(eval("sum(n for n in range(5, 2))").item() == 0);
  CHECK_THAT(complaint("v[i] = max(u[i,j] for j)", {}, inputs),
             Contains("max of no terms") && Contains("j has extent 0"));
}

TEST_CASE("reductions along any dimensions, with random shapes and strides") {
  const auto [formula, kept] =
      GENERATE(table<const char*, Point>({{"v[i] = sum(u[i,j,k]*w[k] for j, k)", {0}},
                                          {"v[k,i] = sum(u[i,j,k]*w[k] for j)", {2, 0}},
                                          {"sum(u*w)", {}}}));
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    Shape shape{random.pick({2, 3, 40}), random.pick({17, 23, 300}), random.pick({2, 5, 67})};
    if (backend().is_fast() && random.one_in(6))
      shape[static_cast<std::size_t>(random.whole(0, 2))] *= 11;
    const Geometry geometry = random_geometry(random, DType::Float64, shape);
    CAPTURE(formula, seed, shape, geometry.strides);
    std::map<Point, double> sums;
    for_each_point(shape, [&, &dimensions = kept](const Point& at) {
      Point place;
      for (const std::int64_t d : dimensions) place.push_back(at[static_cast<std::size_t>(d)]);
      sums[place] += scrambled(1)(at) * scrambled(2)({at[2]});
    });
    Values expected;
    for (const auto& entry : sums) expected.push_back(entry.second);
    CHECK_SAME(values(formula, {},
                      {{"u", make_array(geometry, scrambled(1))},
                       {"w", make_array({shape[2]}, scrambled(2))}}),
               expected);
  }
}

TEST_CASE("reductions over axes nest, stand anywhere, and drop their axes") {
  const Axes axes = counting_axes({GENERATE(4, 40), 21});
  const auto n = static_cast<double>(axes[0].axis.size());
  CHECK_SAME(values("sum(x0*x1 for x0)", axes),
             tabulate({21}, [&](auto at) { return n * (n - 1) / 2 * static_cast<double>(at[0]); }));
  CHECK(eval("sum(1 for x1)", axes).shape() == Shape{axes[0].axis.size()});
  CHECK(eval("max(x1)", axes).shape().empty());
  CHECK(values("f = x0 + x1; f - mean(f for x1) - x1", axes) ==
        Values(static_cast<std::size_t>(n) * 21, -10));
  CHECK(eval("max(sum(x0 - mean(x0 for x0) for x1) for x0)", axes).item() == 21 * (n - 1) / 2);
  CHECK(values("f = (x0 - 2)^2 + abs(x1 - 7.5); a = argmin(f for x1, x0); a[0]; a[1]; argmin(f)",
               axes) == Values{7, 2, 49});
  const Results both = engine().eval_all("f = x0 + x1; p = f/sum(f); most = max(f for x0)", axes,
                                         {}, {.region = {{1, 3}}, .results = {"p", "most"}});
  CHECK(flat(both["p"]).front() == 1 / (21 * n * ((n - 1) / 2 + 10)));
  CHECK(flat(both["most"]) == Values{n, n + 1});
}

TEST_CASE("integrate weighs by the kind of axis") {
  const auto integral = [](const Axis& axis) {
    return eval("integrate(x^2)", {{"x", axis}}).item();
  };
  CHECK(integral(linspace(0, 2, 3)) == 3);
  CHECK(integral(cells(0, 2, 2)) == 2.5);
  CHECK(integral(periodic(0, 2, 2)) == 1);
  CHECK(integral(Values{0, 1, 3}) == 10.5);
  CHECK(integral(linspace(0, 2, 1)) == 0);
  for (const Axis& axis : {linspace(1, 2, 90), geomspace(1, 2, 90)}) {
    CHECK(integral(axis) == Approx(7.0 / 3).epsilon(1e-4));
    CHECK(integral(axis.window(0, 40)) + integral(axis.window(40, 90)) ==
          Approx(integral(axis)).epsilon(1e-14));
  }
  const Axes plane{{"x", linspace(-6, 6, 60)}, {"y", cells(-6, 6, 50)}};
  CHECK(eval("integrate(exp(-x^2 - y^2))", plane).item() ==
        Approx(std::numbers::pi).epsilon(1e-13));
  CHECK_THAT(complaint("integrate(n for n in range(3))"), Contains("write sum"));
}

TEST_CASE("a short sum adds from left to right") {
  const auto check = [](auto zero) {
    Random random(1);
    std::vector<decltype(zero)> terms(16);
    for (auto& term : terms)
      zero += term = static_cast<decltype(zero)>(std::exp(random.real(-9, 9)));
    CHECK(eval("sum(u)", {}, {{"u", on_device(terms)}}).item() == zero);
  };
  check(0.0);
  check(0.0F);
}

TEST_CASE("a long sum is accurate, and the same on any number of threads", "[heavy]") {
  const std::int64_t n = backend().is_fast() ? 3001 : 301;
  const Axes axes{{"x", linspace(0, 1, n)}, {"y", linspace(0, 1, n)}};
  const auto count = static_cast<double>(n * n);
  CHECK(eval("sum(0.1 + 0*x*y)", axes).item() == Approx(count / 10).epsilon(1e-15));
  CHECK(eval("sum(0.1 + 0*x*y)", axes, {}, {.precision = Precision::Single}).item() ==
        Approx(count / 10).epsilon(2e-7));
  for (const char* formula :
       {"sum(sin(99*x*y))", "sum(sin(99*x*y) for x)", "sum(sin(99*x*y) for y)"}) {
    const Values alone = values(formula, axes, {}, {.threads = 1});
    for (const int threads : {2, 3, 13})
      CHECK_SAME(values(formula, axes, {}, {.threads = threads}), alone);
  }
}

TEST_CASE("a long sum of singles adds in double") {
  // In single, the small terms would be lost beside the large ones, and the last sum would
  // overflow.
  const Axes axes{{"i", range(GENERATE(2, 200))}, {"j", range(3000)}};
  const Options single{.precision = Precision::Single};
  const auto rows = static_cast<double>(axes[0].axis.size());
  CHECK(eval("sum(j % 3 == 0 ? 2.0^30 : j % 3 == 1 ? 0.5 + 0.0*i : -2.0^30)", axes, {}, single)
            .item() == 500 * rows);
  CHECK(eval("sum(j < 1500 ? 2.0^127 + 0.0*i : -2.0^127)", axes, {}, single).item() == 0);
}

// Which terms a thread gets depends on the card. On the stand-in's, it gets one from each row.
TEST_CASE("a GPU's thread loses no single beside far larger ones", "[cuda][stand-in]") {
  const float large = GENERATE(0x1p22F, 0x1p24F, 1e12F, 1e20F, 3e38F);
  const float small = 1 + 0x1p-23F;
  const std::array rows{large, small, -large, small};
  std::vector<float> terms(std::size_t{1} << 18U);
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = rows.at(i / 256 % rows.size());
  CHECK(eval("sum(u)", {}, {{"u", on_device(terms)}}).item() == 0x1p17F * small);
}

TEST_CASE("inner reductions too large to keep are computed in slabs", "[heavy]") {
  // Its 64 components make the kept points more than the 16 MB that may be kept.
  const Inputs inputs{{"w", on_device(Values(64, 1))}};
  const Axes axes = counting_axes({191, 181, 17});
  const char* inner = "s = sum(sum(w[:]*(x0 + x1 + x2) for x2))/64; ";
  CHECK_THAT(engine().show(Listing::Plan, inner + std::string("s"), axes, inputs),
             Contains("in slabs along x0"));
  CHECK_SAME(values(inner + std::string("s"), axes, inputs),
             tabulate({191, 181}, [](auto at) { return 17 * (at[0] + at[1] + 8); }));
  CHECK(values(inner + std::string("sum(s for x0, x1); argmax(s for x0, x1)[0]"), axes, inputs) ==
        Values{191.0 * 181 * 17 * (95 + 90 + 8), 190});
}

TEST_CASE("a sum of more than 2^32 terms, on a back end that is fast enough", "[heavy]") {
  const std::int64_t n = backend().is_fast() ? 1700 : 30;
  const Axes axes{{"i", range(n)}, {"j", range(n)}, {"k", range(n)}};
  CHECK(eval("sum(i + j + k)", axes, {}, {.dtype = DType::Int64}).item<std::int64_t>() ==
        3 * n * n * n * (n - 1) / 2);
}
