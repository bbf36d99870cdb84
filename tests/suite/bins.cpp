// Filters and bins, against plain loops. Short inputs are unrolled, and long ones are scattered.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include <fmt/ranges.h>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

Values uniform_draws(std::int64_t count, double low, double high, std::uint64_t seed = 1) {
  Random random(seed);
  return tabulate({count}, [&](const Point&) { return random.real(low, high); });
}

/// The totals of `weights` between rising `edges`, as numpy.histogram has them.
Values histogram_of(const Values& samples, const Values& edges, const Values& weights = {}) {
  Values totals(edges.size() - 1);
  for (std::size_t p = 0; p < samples.size(); ++p) {
    if (std::isnan(samples[p]) || samples[p] < edges.front() || samples[p] > edges.back()) continue;
    const auto above = std::upper_bound(edges.begin(), edges.end() - 1, samples[p]);
    totals[static_cast<std::size_t>(above - edges.begin()) - 1] += weights.empty() ? 1 : weights[p];
  }
  return totals;
}

/// Each edge and both its neighbours, each a different number of times, so that no two errors
/// cancel.
Values round_edges(const Values& edges) {
  Values samples{NAN, HUGE_VAL, -HUGE_VAL, 1e300, -1e300};
  for (std::size_t e = 0; e < edges.size(); ++e) {
    samples.insert(samples.end(), 1 + e, edges[e]);
    samples.insert(samples.end(), 2 + e, std::nextafter(edges[e], HUGE_VAL));
    samples.insert(samples.end(), 4 + e, std::nextafter(edges[e], -HUGE_VAL));
  }
  return samples;
}

Values counts_on(const Axis& axis, const Values& samples, const Options& options = {}) {
  return values("sum(1 for p if a[p] in x)", {{"x", axis}}, {{"a", on_device(samples)}}, options);
}

Values negated_samples(Values samples) {
  for (double& sample : samples) sample = -sample;
  return samples;
}

/// Of the terms that `is_kept` picks: sum, prod, mean, var, std, logsumexp, min, max, argmin,
/// argmax.
Values every_reduction(const Values& terms, const std::function<bool(std::size_t)>& is_kept) {
  std::vector<std::size_t> kept;
  for (std::size_t p = 0; p < terms.size(); ++p)
    if (is_kept(p)) kept.push_back(p);
  long double sum = 0;
  long double product = 1;
  long double exponentials = 0;
  for (const std::size_t p : kept) {
    sum += terms[p];
    product *= terms[p];
    exponentials += std::exp(terms[p]);
  }
  const long double mean = sum / static_cast<long double>(kept.size());
  long double variance = 0;
  for (const std::size_t p : kept)
    variance += (terms[p] - mean) * (terms[p] - mean) / static_cast<long double>(kept.size());
  const auto term = [&](std::size_t p) { return terms[p]; };
  const std::size_t least = std::ranges::min(kept, {}, term);
  const std::size_t greatest = std::ranges::max(kept, {}, term);
  Values all;
  for (const long double total :
       {sum, product, mean, variance, std::sqrt(variance), std::log(exponentials)})
    all.push_back(static_cast<double>(total));
  all.insert(all.end(), {terms[least], terms[greatest], static_cast<double>(least),
                         static_cast<double>(greatest)});
  return all;
}

std::string reductions_of(std::string_view terms, std::initializer_list<const char*> names) {
  std::vector<std::string> calls;
  for (const char* name : names) calls.push_back(fmt::format("{}({})", name, terms));
  return fmt::format("[{}]", fmt::join(calls, ", "));
}

std::string all_reductions_of(std::string_view terms) {
  return reductions_of(
      terms, {"sum", "prod", "mean", "var", "std", "logsumexp", "min", "max", "argmin", "argmax"});
}

Signed keys_in_turn(std::int64_t count, std::int64_t groups) {
  Signed keys;
  for (std::int64_t p = 0; p < count; ++p) keys.push_back(p * 7 % groups);
  return keys;
}

}  // namespace

TEST_CASE("every reduction takes a filter, and the terms that fail it may be anything") {
  const std::int64_t n = GENERATE(from_range(short_and_long(6, 20011)));
  Values terms = uniform_draws(n, 0.99, 1.01);
  terms[1] = NAN;
  terms[2] = HUGE_VAL;
  terms[4] = -HUGE_VAL;
  CHECK_SAME(values(all_reductions_of("w[p] for p if 0 < w[p] < 2"), {}, {{"w", on_device(terms)}}),
             every_reduction(terms, [&](std::size_t p) { return std::isfinite(terms[p]); }), 1e-12);
}

TEST_CASE("a filter that leaves no terms") {
  const auto n = GENERATE(from_range(short_and_long(3U, 3000U)));
  const Inputs inputs{{"w", on_device(Values(n, 2))}, {"k", on_device(Signed(n, 0))}};
  const Axes axes{{"g", range(2)}};
  const auto names = {"sum", "prod", "mean", "var", "min", "max", "logsumexp"};
  CHECK_SAME(values(reductions_of("w[p] for p if w[p] < 0", names), {}, inputs),
             {0, 1, NAN, NAN, NAN, NAN, -HUGE_VAL});
  const Values binned = values(reductions_of("w[p] for p if k[p] in g", names), axes, inputs,
                               {.components = Components::Last});
  CHECK_SAME({binned.begin() + 7, binned.end()}, {0, 1, NAN, NAN, NAN, NAN, -HUGE_VAL});
  CHECK_THAT(complaint("argmin(w[p] for p if w[p] < 0)", {}, inputs),
             Contains("the filter leaves argmin no terms"));
  CHECK_THAT(complaint("max(k[p] for p if k[p] in g)", axes, inputs),
             Contains("the filter leaves max no terms") && Contains("1.0*"));
  CHECK_SAME(
      values("any(1 for p if k[p] in g) ? argmax(w[p] for p if k[p] in g) : -1", axes, inputs),
      {0, -1});
}

TEST_CASE("argmin and argmax find a kept term that is as far out as a term can be") {
  const auto n = GENERATE(4U, 400U);
  CHECK_SAME(values("[argmin(w[p] for p if p > 1), argmax(-w[p] for p if p % 2 in g)]",
                    {{"g", range(2)}}, {{"w", on_device(Values(n, HUGE_VAL))}}),
             {2, 2, 0, 1});
}

TEST_CASE("a filter guards the reads of its term") {
  const std::int64_t n = GENERATE(from_range(short_and_long(5, 3000)));
  Signed keys(static_cast<std::size_t>(n), 1);
  keys[2] = 1'000'000'000'000;
  keys[3] = -7;
  const Inputs inputs{{"k", on_device(keys)}, {"t", on_device<double>({3, 5})}};
  const double total = 5 * static_cast<double>(n - 2);
  CHECK_SAME(values("sum(t[k[p]] for p if 0 <= k[p] < 2)", {}, inputs), {total});
  CHECK_SAME(values("sum(t[k[p]] for p if k[p] in g)", {{"g", range(2)}}, inputs), {0, total});
  CHECK_THAT(complaint("sum(t[k[p]] for p if k[p] < 2)", {}, inputs), Contains("reaches -7"));
}

TEST_CASE("cells have the edges of numpy.histogram, to the last bit") {
  for (const auto& [a, b, n] : {std::tuple(0.0, 1.0, 10), std::tuple(-0.3, 0.7, 49),
                                std::tuple(1e9, 1e9 + 1e-3, 37), std::tuple(-1e-200, 3e-200, 23)}) {
    CAPTURE(a, b, n);
    const Values edges = linspace(a, b, n + 1).coordinates();
    const Values samples = round_edges(edges);
    CHECK_SAME(counts_on(cells(a, b, n), samples), histogram_of(samples, edges));
  }
  CHECK_SAME(counts_on(cells(0, 3, 3), {0, 1, 3, 3, NAN, -0.0, 3.5}), {2, 1, 2});
  CHECK_SAME(counts_on(cells(0, 3, 3), {}), {0, 0, 0});
  CHECK(eval("sum(1 for p if a[p] in x)", {{"x", cells(0, 3, 3)}}, {{"a", on_device(Values(7))}})
            .dtype() == DType::Int64);
}

TEST_CASE("a value is in the right cell at any distance from an edge") {
  for (const auto& [a, b, n] : {std::tuple(-0.3, 0.7, 4999), std::tuple(1e6, 1e6 + 0.1, 997),
                                std::tuple(-7e3, 1.0 / 3, 3001)}) {
    CAPTURE(a, b, n);
    const Values edges = linspace(a, b, n + 1).coordinates();
    const double ulp = std::ldexp(1.0, std::ilogb(b - a + std::abs(a)) - 52);
    Random random(3);
    Values samples;
    for (const double edge : edges) {
      for (int size = -4; size < 10; ++size)
        samples.push_back(edge + std::ldexp(random.real(-ulp, ulp), size));
    }
    CHECK_SAME(counts_on(cells(a, b, n), samples), histogram_of(samples, edges));
  }
}

TEST_CASE("other axes split halfway between their points, and one that falls is mirrored") {
  const Values even{-0.5, 0.5, 1.5, 2.5, 3.5, 4.5};
  const Values uneven{0.5, 1.5, 3, 6, 12, 20};
  for (const auto& [rising, falling, edges] :
       {std::tuple(linspace(0, 4, 5), linspace(0, -4, 5), even),
        std::tuple(cells(-0.5, 4.5, 5), cells(0.5, -4.5, 5), even),
        std::tuple(Axis({1, 2, 4, 8, 16}), Axis({-1, -2, -4, -8, -16}), uneven)}) {
    const Values samples = round_edges(edges);
    CHECK_SAME(counts_on(rising, samples), histogram_of(samples, edges));
    CHECK_SAME(counts_on(falling, negated_samples(samples)), histogram_of(samples, edges));
  }
  const Values samples = uniform_draws(500, 0, 25);
  CHECK_SAME(counts_on(geomspace(1, 16, 5), samples), histogram_of(samples, uneven));
}

TEST_CASE("a periodic axis wraps, and a range takes equal integers") {
  Values samples{NAN, HUGE_VAL, -HUGE_VAL};
  Values around(4);
  for (int quarter = -70; quarter < 90; ++quarter) {
    const auto cell = static_cast<std::size_t>((quarter + 2 + 160) / 4 % 4);
    samples.insert(samples.end(), 1 + cell, quarter / 4.0);
    around[cell] += static_cast<double>(1 + cell);
  }
  CHECK_SAME(counts_on(periodic(0, 4, 4), samples), around);
  CHECK_SAME(counts_on(periodic(0, 4, 4).window(-1, 5), samples),
             {around[3], around[0], around[1], around[2], around[3], around[0]});
  CHECK_SAME(counts_on(range(5), samples), {1, 2, 3, 4, 1});
  Unsigned huge(50, 2);
  huge[0] = UINT64_MAX;
  huge[1] = (1ULL << 32U) + 1;
  CHECK_SAME(values("sum(1 for p if a[p] in x)", {{"x", range(3)}}, {{"a", on_device(huge)}}),
             {0, 0, 48});
}

TEST_CASE("a window or a region has the cells of the whole axis") {
  const Values edges = linspace(-0.3, 0.7, 11).coordinates();
  const Values samples = round_edges(edges);
  const Values whole = histogram_of(samples, edges);
  for (const auto& [lo, hi] : {std::pair(0, 4), std::pair(3, 7), std::pair(6, 10)}) {
    const Values part(whole.begin() + lo, whole.begin() + hi);
    CHECK_SAME(counts_on(cells(-0.3, 0.7, 10).window(lo, hi), samples), part);
    CHECK_SAME(counts_on(cells(-0.3, 0.7, 10), samples, {.region = {{lo, hi}}}), part);
  }
}

TEST_CASE("every reduction takes bins") {
  const std::int64_t n = GENERATE(from_range(short_and_long(7, 20011)));
  const Values terms = uniform_draws(n, 0.99, 1.01);
  const Signed keys = keys_in_turn(n, 4);
  Values expected;
  for (std::int64_t g = 0; g < 3; ++g) {
    const Values totals = every_reduction(terms, [&](std::size_t p) { return keys[p] == g; });
    expected.insert(expected.end(), totals.begin(), totals.end());
  }
  CHECK_SAME(
      values(all_reductions_of("w[p] for p if k[p] in g"), {{"g", range(3)}},
             {{"w", on_device(terms)}, {"k", on_device(keys)}}, {.components = Components::Last}),
      expected, 1e-12);
}

TEST_CASE("a NaN or an infinite weight stays in its cell") {
  const auto n = GENERATE(from_range(short_and_long(8, 4000)));
  Values weights(static_cast<std::size_t>(n), 1);
  Signed keys(weights.size(), 4);
  std::ranges::copy(Values{NAN, HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL, NAN}, weights.begin());
  std::ranges::copy(Signed{0, 1, 2, 2, 3, 9, 0}, keys.begin());
  const double rest = n - 7;
  CHECK_SAME(values(reductions_of("w[p] for p if k[p] in g", {"sum", "max", "nansum"}),
                    {{"g", range(5)}}, {{"w", on_device(weights)}, {"k", on_device(keys)}}),
             {NAN, HUGE_VAL, NAN, -HUGE_VAL, rest, NAN, HUGE_VAL, HUGE_VAL, -HUGE_VAL, 1, 1,
              HUGE_VAL, NAN, -HUGE_VAL, rest});
}

TEST_CASE("bins on two axes, with a further condition, in either order and in any layout") {
  const std::int64_t n = GENERATE(from_range(short_and_long(6, 5000)));
  const Values a = uniform_draws(n, -1, 5, 1);
  const Values b = uniform_draws(n, 0, 3, 2);
  const Field expected = [&](const Point& at) {
    double total = 0;
    for (std::size_t p = 0; p < a.size(); ++p) {
      if (static_cast<std::int64_t>(std::floor(a[p])) == at[0] &&
          static_cast<std::int64_t>(b[p]) == at[1] && p % 3 != 0)
        total += static_cast<double>(at[0]) + 0.5;
    }
    return total;
  };
  const char* formula = "sum(x for p if a[p] in x and p % 3 != 0 and b[p] in y)";
  const Axes axes{{"x", cells(0, 4, 4)}, {"y", cells(0, 3, 3)}};
  const Inputs inputs{{"a", on_device(a)}, {"b", on_device(b)}};
  CHECK_SAME(values(formula, axes, inputs, {.order = Order::F}), tabulate({4, 3}, expected));
  Random random(static_cast<std::uint64_t>(n));
  const Geometry geometry = random_geometry(random, DType::Float64, {4, 3});
  const Canvas canvas(geometry);
  eval(formula, axes, inputs, {.out = canvas.view(geometry)});
  CHECK(canvas.first_difference(paint(geometry, expected)) == -1);
}

TEST_CASE("a radial profile of a formula and of an array") {
  const Field f = scrambled(3);
  const Shape shape{31, 40};
  const Values radii = tabulate(shape, [](const Point& at) {
    return std::sqrt(static_cast<double>(at[0] * at[0] + at[1] * at[1]));
  });
  const Values edges = linspace(0, 35, 8).coordinates();
  Values means = histogram_of(radii, edges, tabulate(shape, f));
  std::ranges::transform(means, histogram_of(radii, edges), means.begin(), std::divides());
  const Axes axes{{"x", range(31)}, {"y", range(40)}, {"r", cells(0, 35, 7)}};
  CHECK_SAME(
      values("mean(f[x,y] for x, y if sqrt(x*x + y*y) in r)", axes, {{"f", make_array(shape, f)}}),
      means);
  CHECK_SAME(values("f = x; sum(f for x, y if sqrt(x*x + y*y) in r)", axes),
             histogram_of(radii, edges, tabulate(shape, [](const Point& at) {
                            return static_cast<double>(at[0]);
                          })));
}

TEST_CASE("a term may use what its own bin has, even through a reduction") {
  const Inputs inputs{{"k", on_device(keys_in_turn(64, 4))}, {"w", on_device(Values(64, 3))}};
  for (const char* formula :
       {"n[g] = sum(g + 1 for q if k[q] in g); sum(w[p]*n[g] for p if k[p] in g)",
        "sum(w[p]*sum(g + 1 for q if k[q] in g) for p if k[p] in g)"})
    CHECK_SAME(values(formula, {{"g", range(4)}}, inputs), {768, 1536, 2304, 3072});
}

TEST_CASE("many terms in one cell keep their digits, and their bits at any thread count",
          "[threads]") {
  const std::int64_t n = backend().is_fast() ? 2'500'000 : 150'000;
  const Values weights = uniform_draws(n, 0.05, 0.15);
  const auto exact = static_cast<double>(std::accumulate(weights.begin(), weights.end(), 0.0L));
  const Inputs inputs{{"w", on_device(weights)}};
  const auto run = [&](int threads) {
    return values("sum(w[p] for p if w[p] in x)", {{"x", cells(-1, 2, 3)}}, inputs,
                  {.threads = threads});
  };
  const Values first = run(1);
  CHECK_SAME(first, {0, exact, 0}, 2e-15);
  for (const int threads : {2, 7}) CHECK_SAME(run(threads), first);
}

TEST_CASE("more cells than a cache holds, or than leave room for a second chunk", "[threads]") {
  const std::int64_t count = backend().is_fast() ? GENERATE(70'001, 4'300'000) : 70'001;
  const Values samples = uniform_draws(backend().is_fast() ? 300'000 : 30'000, 0, 1);
  const Values expected = histogram_of(samples, linspace(0, 1, count + 1).coordinates(), samples);
  const auto run = [&](int threads) {
    return values("sum(w[p] for p if w[p] in x)", {{"x", cells(0, 1, count)}},
                  {{"w", on_device(samples)}}, {.threads = threads});
  };
  const Values first = run(1);
  CHECK_SAME(first, expected, 1e-15);
  CHECK((run(3) == first));
}

TEST_CASE("integers in bins are exact, or an error") {
  const auto n = GENERATE(from_range(short_and_long(4U, 400U)));
  constexpr std::int64_t kLarge = (1LL << 62) + 1;
  Signed keys(n, 0);
  Signed terms(n, 1);
  keys[0] = keys[n - 1] = 1;
  terms[0] = kLarge;
  const auto run = [&](const char* formula) {
    return eval(formula, {{"g", range(2)}}, {{"k", on_device(keys)}, {"w", on_device(terms)}})
        .to_vector<std::int64_t>();
  };
  const char* both = "[sum(w[p] for p if k[p] in g), max(w[p] for p if k[p] in g)]";
  CHECK(run(both) == Signed{n - 2, kLarge + 1, 1, kLarge});
  terms[n - 1] = kLarge;
  CHECK_THAT(refusal([&] { run(both); }).what(), Contains("int64"));
  terms[n - 1] = 2;
  CHECK_THAT(refusal([&] { run("prod(w[p] for p if k[p] in g)"); }).what(), Contains("int64"));
}

TEST_CASE("bins in single precision add in double, and complex terms add by parts") {
  const Axes axes{{"x", cells(0, 1, 2)}};
  const Inputs inputs{{"w", on_device(std::vector<float>(40'000, 0.1F))}};
  const Array single =
      eval("sum(w[p] for p if w[p] in x)", axes, inputs, {.precision = Precision::Single});
  CHECK(single.dtype() == DType::Float32);
  CHECK_SAME(flat(single), {static_cast<float>(40'000 * double{0.1F}), 0});
  CHECK_SAME(values("sum(complex(p, 1) for p in range(100) if p/80 in x)", axes),
             {780, 40, 2460, 41});
}

TEST_CASE("derivatives pass through filters and bins") {
  const std::int64_t n = GENERATE(from_range(short_and_long(6, 600)));
  const Values w = uniform_draws(n, 0, 1);
  const Signed keys = keys_in_turn(n, 2);
  Values expected(6);
  for (std::size_t p = 0; p < w.size(); ++p) {
    const auto g = static_cast<std::size_t>(keys[p]);
    expected[g] += w[p] * std::cos(2 * w[p]);
    expected[2 + g] = std::max(expected[2 + g], w[p]);
    if (w[p] > 0.3) expected[5] = expected[4] += 4 * w[p];
  }
  CHECK_SAME(values("diff([sum(sin(c*w[p]) for p if k[p] in g), max(c*w[p] for p if k[p] in g), "
                    "sum(c*c*w[p] for p if w[p] > 0.3)], c)",
                    {{"g", range(2)}}, {{"w", on_device(w)}, {"k", on_device(keys)}, {"c", 2.0}}),
             expected, 1e-13);
}

TEST_CASE("each term draws once, however many cells there are") {
  const int n = GENERATE(from_range(short_and_long(8, 8000)));
  const auto run = [&](std::uint64_t seed) {
    return values(fmt::format("sum(1 for p in range({}) if rand() in x)", n),
                  {{"x", cells(0, 1, 4)}}, {}, {.seed = seed});
  };
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const Values counts = run(seed);
    CHECK(std::reduce(counts.begin(), counts.end()) == n);
    CHECK(std::ranges::max(counts) < n / 4.0 + 3 * std::sqrt(n));
    CHECK_SAME(run(seed), counts);
  }
}

TEST_CASE("a native function is not called for a term that the filter drops") {
  const std::int64_t n = GENERATE(from_range(short_and_long(6, 600)));
  std::atomic<int> strays = 0;
  const Engine own = engine().with_definitions(Definitions().add_native(
      "twice",
      [&](double v) {
        strays += v < 0 ? 1 : 0;
        return 2 * v;
      },
      "__device__ double twice(double v) { return 2*v; }"));
  const Inputs inputs{
      {"w", make_array({n}, [](const Point& at) { return at[0] % 2 == 0 ? 1.0 : -1.0; })}};
  const auto total = static_cast<double>(n);
  CHECK_SAME(
      flat(own.eval("[sum(twice(w[p]) for p if w[p] > 0), sum(twice(w[p]) for p if w[p] in x)]",
                    {{"x", cells(0, 4, 2)}}, inputs)),
      {total, total, total, 0});
  CHECK(strays == 0);
}

TEST_CASE("a repeated call bins its new data on its new axis, from empty cells") {
  const Kernel kernel = engine().compile("sum(1 for p if a[p] in x)", {{"x", cells(0, 1, 9)}});
  const Array out = make_array({9}, scrambled(0), DType::Int64);
  const Array in = on_device(Values(500));
  for (const double top : {1.0, 1.0, 1.0, 1.0, 0.5, 0.5, 2.0}) {
    eval("rand() + 0*a", {}, {{"a", in}}, {.out = in});
    kernel.run(out, {{"a", in}}, {.axes = {{"x", cells(0, top, 9)}}});
    CHECK_SAME(flat(out), histogram_of(flat(in), linspace(0, top, 10).coordinates()));
  }
}

TEST_CASE("filters and bins that mean nothing are refused", "[once]") {
  const Axes axes{{"x", cells(0, 1, 4)}, {"y", cells(0, 1, 4)}};
  const Inputs inputs{{"a", on_device(Values(4))}, {"f", make_array({4, 4}, scrambled(1))}};
  for (const auto& [formula, message] : std::vector<std::pair<const char*, const char*>>{
           {"sum(1 for p if not a[p] in x)", "only 'and' can join it"},
           {"sum(1 for p if a[p] in x or a[p] > 0)", "only 'and' can join it"},
           {"sum(1 for p if a[p] in a)", "'in' takes the name of an axis"},
           {"sum(1 for p if a[p] in range(3))", "make this range an axis"},
           {"sum(1 for p if a[p] in x and 2*a[p] in x)", "'x' follows 'in' twice"},
           {"sum(1 for x if x in x)", "'x' follows both 'for' and 'in'"},
           {"sum(1 for p if a[p]*1i in x)", "real"},
           {"sum(1 for p if [a[p], 1] in x)", "a cell holds one real number"},
           {"sum(1 for p if [a[p], 1] > 0)", "a filter is one condition"},
           {"sum(1 for p if a[p] > 0 else 2)", "a filter takes no 'else'"},
           {"sum(1 for p if a[p] > 0 for q)", "a filter comes last"},
           {"sum(1 for p if a[p] > 0", "never closed"},
           {"0.5 in x", "'in' stands only after 'for'"},
           {"sum(f for x if x in y)", "give it subscripts"},
           {"diff(sum(x for p if a[p] in x), x)", "has no derivative by that"}}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, axes, inputs), Contains(message));
  }
  const auto on = [&](const Values& points) {
    return complaint("sum(1 for p if a[p] in x)", {{"x", points}}, {inputs[0]});
  };
  CHECK_THAT(on({1}), Contains("it has only one point"));
  for (const Values& points : {Values{1, 3, 2}, Values{1, 2, 2}, Values{1, 2, HUGE_VAL}})
    CHECK_THAT(on(points), Contains("not finite and in strict order"));
}
