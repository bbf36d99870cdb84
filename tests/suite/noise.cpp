// rand and randn.
#include <set>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// The generator as the manual describes it.
double documented_draw(std::uint64_t seed, std::initializer_list<std::int64_t> counters) {
  const auto mix = [](std::uint64_t z) {
    z = (z ^ z >> 30U) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27U) * 0x94D049BB133111EB;
    return z ^ z >> 31U;
  };
  std::uint64_t hash = mix(seed ^ 0x243F6A8885A308D3);
  for (const std::int64_t counter : counters)
    hash = mix(hash ^ mix(static_cast<std::uint64_t>(counter + 1) * 0x9E3779B97F4A7C15));
  return static_cast<double>(hash >> 11U) * 0x1p-53;
}

std::size_t count_distinct(const Values& all) { return std::set(all.begin(), all.end()).size(); }

Values seeded(std::string_view formula, const Axes& axes = {}, const Inputs& inputs = {}) {
  return values(formula, axes, inputs, {.seed = 0});
}

}  // namespace

TEST_CASE("rand depends on the seed, the call and the indices alone") {
  const Engine own({.disk_cache_bytes = 0});
  const Axes axes{{"x", cells(0, 1, 9).window(-2, 3)}, {"y", linspace(5, 6, 70)}};
  const Kernel kernel = own.compile("[rand(), rand()]", axes);
  for (const std::uint64_t seed : {0ULL, 1ULL, ~0ULL}) {
    CHECK_SAME(flat(kernel.eval({}, {.seed = seed})), tabulate({2, 5, 70}, [&](const Point& p) {
                 return documented_draw(seed, {p[0], p[1] - 2, p[2]});
               }));
  }
  CHECK(own.statistics().compiled <= 1);
  CHECK_SAME(values("rand()", axes, {},
                    {.region = {{1, 3}, {60, {}}}, .order = Order::F, .threads = 1, .seed = 7}),
             tabulate({2, 10},
                      [](const Point& p) { return documented_draw(7, {0, p[0] - 1, p[1] + 60}); }));
  CHECK_SAME(seeded("rand()"), {documented_draw(0, {0})});
  CHECK_SAME(values("rand()", axes, {}, {.precision = Precision::Single, .seed = 0}),
             seeded("floor(rand()*2^24)/2^24", axes));
  CHECK_SAME(seeded("randn()", axes), interpreted("randn()", axes, {}, {.seed = 0}),
             backend().has_fma() ? 0 : 1e-14);
}

TEST_CASE("each element, term, turn and call has a number of its own") {
  const Inputs zeros{{"u", make_array({3, 20}, [](const Point&) { return 0.0; })}};
  const Axes line{{"x", linspace(0, 1, 20)}};
  CHECK(count_distinct(seeded("r = rand(); u + r", {}, zeros)) == 60);
  CHECK(count_distinct(seeded("u + rand()", line, zeros)) == 60);
  CHECK(count_distinct(seeded("v[i,j] = u[i,j] + 0*x[j] + randn()", line, zeros)) == 60);
  CHECK(count_distinct(seeded("f() = rand(); [f(), f()]", line)) == 40);
  CHECK_SAME(seeded("r = rand(); r - r", line), Values(20));
  CHECK_SAME(seeded("r = rand(); u + r - mean(u + r)", {}, zeros),
             seeded("v = u + rand(); v - mean(v)", {}, zeros));
  CHECK_SAME(seeded("max(u + rand()) > min(u + rand()) + 0.5", {}, zeros), {1});
  CHECK_SAME(seeded("r = rand(); sum(r for n in range(4)) - 4*r", line), Values(20), 1e-15);
  CHECK_SAME(seeded("sum(u) + rand()", {}, zeros), {documented_draw(0, {0})});
  const Values two = {documented_draw(0, {0, 0}) + documented_draw(0, {0, 1})};
  CHECK_SAME(seeded("sum(rand() for n in range(2))"), two);
  CHECK_SAME(seeded("t = rand() + 0*n; sum(t for n in range(2))"), two);
  CHECK_SAME(seeded("s = 0; repeat 2 { s = s + rand() }"), two);
}

TEST_CASE("random numbers have their moments, and do not correlate") {
  const Axes sheet{{"x", range(200)}, {"y", range(300)}};
  const double bound = 4.5 / std::sqrt(60000);
  // Each has the mean 0 and the variance 1.
  for (const double mean : seeded(R"(
      a = (rand() - 0.5)*sqrt(12); b = (rand() - 0.5)*sqrt(12); g = randn()
      mean([a, (a^2 - 1)/sqrt(0.8), a*b, a*g, g, (g^2 - 1)/sqrt(2), g^3/sqrt(15), (g^4 - 3)/sqrt(96)] for x, y))",
                                  sheet))
    CHECK(std::abs(mean) < bound);
  const Inputs field{{"u", eval("(rand() - 0.5)*sqrt(12)", sheet, {}, {.seed = 0})},
                     {"w", eval("(rand() - 0.5)*sqrt(12)", sheet, {}, {.seed = 1})}};
  for (const double mean :
       seeded("mean(u[i,j]*[u[i+1,j], u[i,j+1], u[i+1,j+1], w[i,j], w[i+1,j], w[i,j+1]] for i, j)",
              {}, field))
    CHECK(std::abs(mean) < bound);
}

TEST_CASE("rand is refused where it would not vary") {
  CHECK_THAT(refusal([] { (void)engine().function("x + rand()", {"x"}); }).what(),
             Contains("one point"));
  CHECK_THAT(complaint("rand(3)"), Contains("takes 0 arguments"));
  CHECK_THAT(complaint("r = randn(); v[i] = u[i] + r; v[j] += u[j] + r", {},
                       {{"u", on_device<double>({1, 2})}}),
             Contains("indices of all its uses"));
  CHECK_THAT(complaint("sum(n for n in range(floor(9*rand())))"), Contains("bound of range"));
}

TEST_CASE("without a seed, each call draws afresh") {
  const Axes walkers{{"i", range(2000)}};
  const Array position = on_device(Values(2000));
  const Kernel step = engine().compile("p + randn()", walkers);
  for (int turn = 0; turn < 25; ++turn) step.run(position, {{"p", position}});
  // The variance is 25 with a standard error of 0.8. With one draw for all turns it would be 625.
  CHECK(eval("mean(p^2)", {}, {{"p", position}}).item() == Approx(25).margin(6));
  CHECK(values("rand()", walkers) != values("rand()", walkers));

  const Split split = engine().split("rand()", walkers);
  const auto block = [&] { return flat(split.run(0, {{0, 50}}, {})); };
  CHECK(block() == block());
}

TEST_CASE("a bare draw that meets a vector differs between its components") {
  const Inputs inputs{{"u", make_array({1, 2}, [](const Point&) { return 0; })}};
  const auto differ = [&](const std::string& formula) {
    const Values drawn = values("p = [0, 0]; " + formula, {}, inputs, {.seed = 1});
    REQUIRE(drawn.size() == 2);
    return drawn[0] != drawn[1];
  };
  for (const char* formula :
       {"p + randn()", "0.1*sqrt(rand()) + p", "max(rand(), p)", "kick() = randn(); p + kick()",
        "half(a) = a/2; p + half(rand())", "p + sum(rand() for k in range(20))",
        "repeat 3 { p = p + randn() }; p", "v[i,:] = u[i,:] + randn()",
        "v[i,:] = u[i,:]; v[i,:] += randn()"}) {
    CAPTURE(formula);
    CHECK(differ(formula));
  }
  for (const char* formula :
       {"r = randn(); p + r", "shift(a) = p + a; shift(rand())", "p + norm([rand(), rand()])",
        "p + u[0, floor(2*rand())]", "sum(rand() < 0.5 ? p + k : p for k in range(99))",
        "sum(where(rand() < 0.5, p, k) for k in range(99))"}) {
    CAPTURE(formula);
    CHECK_FALSE(differ(formula));
  }
}

TEST_CASE("a function's sum does not capture the index of a draw that it is given", "[once]") {
  const Inputs inputs{{"u", on_device<double>({1, 2, 3})}};
  const std::string function = "f(p) = sum(u[j]*p for j); ";
  for (const char* use :
       {"v[j] = u[j] + f(rand())", "sum(u[j]*f(rand()) for j)", "r = rand(); v[j] = u[j] + f(r)",
        "g(q) = f(q + 1); v[j,:] = u[j] + g([rand(), 1])"})
    CHECK_THAT(complaint(function + use, {}, inputs), Contains("argument of f has the index 'j'"));
  CHECK_SAME(values(function + "r = rand(); v[i] = 0*u[i] + f(r)/r", {}, inputs), {6, 6, 6}, 1e-14);
}
