// Running reductions, against plain loops and against the interpreter's bits.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

Values terms_between(double low, double high, std::int64_t count) {
  Random random(static_cast<std::uint64_t>(count));
  return tabulate({count}, [&](const Point&) { return random.real(low, high); });
}

template <class Fold = std::plus<long double>>
Values running(const Values& terms, Fold fold = {}) {
  std::vector<long double> totals(terms.begin(), terms.end());
  std::partial_sum(totals.begin(), totals.end(), totals.begin(), fold);
  return {totals.begin(), totals.end()};
}

constexpr const char* kFourScans = "[cumsum(u), cumprod(u), cummin(u), cummax(u)]";

}  // namespace

TEST_CASE("running reductions match plain loops, with the interpreter's bits", "[threads]") {
  const std::int64_t n = GENERATE(0, 1, 6, 1023, 1024, 1025, 70'001);
  CAPTURE(n);
  const Values u = terms_between(0.999, 1.001, n);
  const Inputs inputs{{"u", on_device(u)}};
  Values expected;
  for (const Values& totals : {running(u), running(u, std::multiplies()),
                               running(u, std::ranges::min), running(u, std::ranges::max)})
    expected.insert(expected.end(), totals.begin(), totals.end());
  const Values bits = interpreted(kFourScans, {}, inputs, {.threads = 1});
  CHECK_SAME(bits, expected, 1e-13);
  for (const int threads : {1, 3})
    CHECK_SAME(values(kFourScans, {}, inputs, {.threads = threads}), bits);
}

TEST_CASE("a running sum starts with the bits of a plain loop, and never falls") {
  Values u = terms_between(-40, 0, 50'000);
  for (double& term : u) term = term < -30 ? 0 : std::exp(2 * term);
  const Values totals = values("cumsum(u)", {}, {{"u", on_device(u)}});
  CHECK(std::ranges::is_sorted(totals));
  Values plain(1024);
  std::partial_sum(u.begin(), u.begin() + 1024, plain.begin());
  CHECK_SAME({totals.begin(), totals.begin() + 1024}, plain);
}

TEST_CASE("NaN and infinities pass on from where they stand") {
  const auto n = GENERATE(from_range(short_and_long(6U, 5000U)));
  Values u(n, 1);
  u[1] = HUGE_VAL;
  u[n - 3] = -HUGE_VAL;
  u[n - 2] = NAN;
  const Values all = values(kFourScans, {}, {{"u", on_device(u)}});
  const auto at = [&](std::size_t j) {
    return Values{all[j], all[n + j], all[2UL * n + j], all[3UL * n + j]};
  };
  CHECK_SAME(at(0), {1, 1, 1, 1});
  CHECK_SAME(at(n - 4), {HUGE_VAL, HUGE_VAL, 1, HUGE_VAL});
  CHECK_SAME(at(n - 3), {NAN, -HUGE_VAL, -HUGE_VAL, HUGE_VAL});
  CHECK_SAME(at(n - 1), {NAN, NAN, NAN, NAN});
}

TEST_CASE("a scan runs along any dimension, into any layout") {
  const Shape shape = GENERATE(Shape{3, 4, 2}, Shape{2, 1100, 3}, Shape{300, 19, 2});
  const Field u = scrambled(1);
  Random random(static_cast<std::uint64_t>(shape[1]));
  for (std::size_t d = 0; d < 3; ++d) {
    CAPTURE(shape, d);
    const Field expected = [&](Point at) {
      double total = 0;
      for (; at[d] >= 0; --at[d]) total += u(at);
      return total;
    };
    const Geometry geometry = random_geometry(random, DType::Float64, shape);
    const Canvas canvas(geometry);
    eval(fmt::format("c[i,j,k] = cumsum(u[i,j,k] for {})", "ijk"[d]), {},
         {{"u", make_array(random_geometry(random, DType::Float64, shape), u)}},
         {.out = canvas.view(geometry)});
    CHECK(canvas.first_difference(paint(geometry, expected)) == -1);
  }
}

TEST_CASE("a scan may work in place, take a filter, nest, and start before its region") {
  const std::int64_t n = GENERATE(from_range(short_and_long(7, 2500)));
  const Values u = tabulate({n}, scrambled(2));
  const Values totals = running(u);
  const Array array = on_device(u);
  const Inputs inputs{{"u", array}};
  Values positive = u;
  for (double& term : positive) term = std::max(term, 0.0);
  CHECK(values("c[j] = cumsum(u[j] for j if u[j] > 0)", {}, inputs) == running(positive));
  CHECK(values("sum(cumsum(cumsum(u[j] for j) for j) for j)", {}, inputs) ==
        Values{running(running(totals)).back()});
  CHECK(values("cumsum(u)", {}, inputs, {.region = {{3, -1}}}) ==
        Values(totals.begin() + 3, totals.end() - 1));
  eval("c[j] = cumsum(u[n - 1 - j] for j)", {}, {{"u", array}, {"n", n}}, {.out = array});
  CHECK(flat(array) == running({u.rbegin(), u.rend()}));
}

TEST_CASE("a repeated scan takes its new data") {
  const Kernel kernel = engine().compile("cumsum(u)");
  Values expected = tabulate({1500}, scrambled(3));
  const Array array = on_device(expected);
  for (int call = 0; call < 4; ++call) {
    kernel.run(array, {{"u", array}});
    expected = running(expected);
    CHECK(flat(array) == expected);
  }
}

TEST_CASE("running integers are exact, and an overflow on the way is an error") {
  const auto n = GENERATE(from_range(short_and_long(4U, 3000U)));
  Signed k(n, 1);
  k[0] = 1LL << 62;
  Signed expected(n);
  std::partial_sum(k.begin(), k.end(), expected.begin());
  CHECK(eval("cumsum(k)", {}, {{"k", on_device(k)}}).to_vector<std::int64_t>() == expected);
  k[n - 2] = k[0];
  k[n - 1] = -k[0];
  const Array out = on_device(Signed(n, 7));
  for (const char* formula : {"cumsum(k)", "cumprod(k)"})
    CHECK_THAT(complaint(formula, {}, {{"k", on_device(k)}}, {.out = out}), Contains("int64"));
  CHECK(flat(out) == Values(n, 7));
}

TEST_CASE("scans of floats add in double, and scans take complex numbers and vectors") {
  const Array single = eval("cumsum(u)", {}, {{"u", on_device(std::vector<float>(9000, 0.1F))}});
  CHECK(single.dtype() == DType::Float32);
  CHECK_SAME(flat(single), tabulate({9000}, [](const Point& at) {
               return static_cast<float>(static_cast<double>(at[0] + 1) * double{0.1F});
             }));
  const Inputs inputs{{"z", on_device(std::vector<std::complex<double>>(2001, {0, 1}))}};
  const Values both =
      values("[cumsum(z), cumprod(z)]", {}, inputs, {.components = Components::Last});
  CHECK(Values(both.end() - 8, both.end()) == Values{0, 2000, 1, 0, 0, 2001, 0, 1});
  CHECK_SAME(values("cumsum([1, x, 3])", {{"x", Values{2, 5}}}), {1, 1, 3, 6, 6, 9});
}

TEST_CASE("cumintegrate takes trapezoids between points, and whole cells") {
  const std::int64_t n = GENERATE(from_range(short_and_long(5, 1500)));
  for (const auto& [axis, has_cells] :
       {std::pair(linspace(3, 1, n), false), std::pair(geomspace(1, 3, n), false),
        std::pair(cells(1, 3, n), true), std::pair(periodic(1, 3, n), true)}) {
    const Values x = axis.coordinates();
    Values pieces(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (has_cells) pieces[i] = x[i] * x[i] * 2 / static_cast<double>(n);
      if (!has_cells && i > 0)
        pieces[i] = (x[i] * x[i] + x[i - 1] * x[i - 1]) / 2 * (x[i] - x[i - 1]);
    }
    CHECK_SAME(values("cumintegrate(x*x for x)", {{"x", axis}}), running(pieces), 1e-13);
  }
}

TEST_CASE("cumintegrate on a window goes on from the integral over the windows before it") {
  for (const Axis& axis : {linspace(0, 4, 9), geomspace(1, 3, 9), cells(0, 4, 9)}) {
    const Values whole = values("cumintegrate(x*x for x)", {{"x", axis}});
    const double before = values("integrate(x*x for x)", {{"x", axis.window(0, 3)}})[0];
    CHECK_SAME(values("c + cumintegrate(x*x for x)", {{"x", axis.window(3, 7)}}, {{"c", before}}),
               Values(whole.begin() + 3, whole.begin() + 7), 1e-14);
  }
}

TEST_CASE("derivatives pass through running sums and products, even past a factor of 0") {
  const std::int64_t n = GENERATE(from_range(short_and_long(5, 60)));
  Values u = terms_between(0.5, 1.5, n);
  u[2] = -1;
  Values expected;
  double sum = 0;
  double product = 1;
  double slope = 0;
  for (const double term : u) {
    slope = slope * (1 + term) + product;
    product *= 1 + term;
    expected.insert(expected.end(), {sum += 2 * term, slope});
  }
  CHECK_SAME(values("diff([cumsum(c*c*u), cumprod(c + u)], c)", {},
                    {{"u", on_device(u)}, {"c", 1.0}}, {.components = Components::Last}),
             expected, 1e-13);
}

TEST_CASE("scans that mean nothing are refused", "[once]") {
  const Axes axes{{"x", cells(0, 1, 4)}, {"y", periodic(0, 1, 4).window(-1, 5)}};
  const Inputs inputs{{"u", on_device(Values(4))}, {"c", 1.0}};
  for (const auto& [formula, message] : std::vector<std::pair<const char*, const char*>>{
           {"cumsum(x*y)", "runs along one index or axis"},
           {"cumsum(x*y for x, y)", "runs along one index or axis"},
           {"cumsum(y for y)", "cannot run along a window that wraps round"},
           {"v[j] = cumsum(1 for j if u[j] in x)", "a running reduction takes no bins"},
           {"v[j] = cumintegrate(u[j] for j)", "weighs by an axis, which j is not; write cumsum"},
           {"diff(cummax(c*x for x), c)", "cummax has no derivative"},
           {"diff(cumsum(x for x), x)", "has no derivative by that"},
           {"cummin(1i*x for x)", "complex"}}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, axes, inputs), Contains(message));
  }
}
