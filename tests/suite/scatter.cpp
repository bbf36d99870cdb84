// Computed subscripts on the left of += and -=, against plain loops. Most values are small whole
// numbers, so sums are exact in any order.
#include <algorithm>
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr const char* kDeposit = "rho[k[p]] += q[p]";

Signed random_cells(std::int64_t count, std::int64_t low, std::int64_t high) {
  Random random(static_cast<std::uint64_t>(count + high));
  Signed keys(static_cast<std::size_t>(count));
  for (std::int64_t& key : keys) key = random.whole(low, high);
  return keys;
}

/// As numpy.add.at, where `place` maps a key to its element.
Values added_at(Values start, const Signed& keys, const Values& terms,
                const std::function<std::int64_t(std::int64_t)>& place = std::identity()) {
  for (std::size_t p = 0; p < keys.size(); ++p)
    start.at(static_cast<std::size_t>(place(keys[p]))) += terms[p];
  return start;
}

}  // namespace

TEST_CASE("a scatter adds every term, with wrap and clamp too, and neighbours share a pass") {
  const std::int64_t n = GENERATE(0, 5, 20011);
  const Signed keys = random_cells(n, -20, 20);
  const Values q = tabulate({n}, scrambled(1));
  const Values start = tabulate({7}, scrambled(2));
  Values minus = q;
  for (double& term : minus) term *= -2;
  const Inputs inputs{{"rho", on_device(start)}, {"k", on_device(keys)}, {"q", on_device(q)}};
  const char* formula = "rho[wrap(k[p])] += q[p]; rho[clamp(k[p] + 1)] -= 2*q[p]";
  CHECK(values(formula, {}, inputs) ==
        added_at(added_at(start, keys, q, [](std::int64_t k) { return (k + 21) % 7; }), keys, minus,
                 [](std::int64_t k) { return std::clamp<std::int64_t>(k + 1, 0, 6); }));
  if (n > 100) {
    CHECK_THAT(engine().show(Listing::Plan, formula, {}, inputs),
               Contains("into 7 cells, with 2 deposits a point"));
  }
}

TEST_CASE("a scatter into one row of an input keeps its other rows") {
  const Inputs inputs{{"rho", make_array({2, 3}, [](const Point&) { return 1; })},
                      {"k", on_device(Signed{0, 2, 2})}};
  CHECK_SAME(values("rho[1,k[p]] += 10", {}, inputs), {1, 1, 1, 11, 1, 21});
}

TEST_CASE("a scatter sees what the one before it has added") {
  const std::int64_t n = GENERATE(from_range(short_and_long(5, 500)));
  const Signed keys = random_cells(n, 0, 3);
  const Values first = added_at(Values(4), keys, Values(keys.size(), 1));
  Values gathered;
  for (const std::int64_t key : keys) gathered.push_back(first[static_cast<std::size_t>(key)]);
  CHECK(values("rho[k[p]] += 1; rho[3 - k[p]] += rho[k[p]]", {},
               {{"rho", on_device(Values(4))}, {"k", on_device(keys)}}) ==
        added_at(first, keys, gathered, [](std::int64_t k) { return 3 - k; }));
}

TEST_CASE("a scatter in several dimensions sums what is not plainly on the left") {
  const std::int64_t n = GENERATE(from_range(short_and_long(4, 3001)));
  const Signed keys = random_cells(n, 0, 4);
  const Field v = scrambled(3);
  const Inputs inputs{{"J", make_array({5, 3}, scrambled(4), DType::Float64, Order::F)},
                      {"k", on_device(keys)},
                      {"v", make_array({n, 3}, v)}};
  using Place = std::function<std::int64_t(std::int64_t key, std::int64_t c)>;
  const auto expected = [&](const Place& place) {
    Values totals = tabulate({5, 3}, scrambled(4));
    for_each_point({n, 3}, [&](const Point& at) {
      totals[static_cast<std::size_t>(place(keys[static_cast<std::size_t>(at[0])], at[1]))] +=
          v(at);
    });
    return totals;
  };
  for (const char* formula : {"J[k[p],:] += v[p,:]", "J[k[p],c] += v[p,c]"})
    CHECK(values(formula, {}, inputs) == expected([](auto k, auto c) { return 3 * k + c; }));
  CHECK(values("J[k[p],clamp(1)] += v[p,c]", {}, inputs) ==
        expected([](auto k, auto) { return 3 * k + 1; }));
  CHECK(values("J[wrap(k[p] + s), k[p] % 3] += v[p,s]", {{"s", range(3)}}, inputs) ==
        expected([](auto k, auto c) { return 3 * ((k + c) % 5) + k % 3; }));
}

TEST_CASE("neighbouring scatters may differ in which subscripts are computed") {
  const auto n = GENERATE(from_range(short_and_long(3U, 40U)));
  const double each = n;
  CHECK(values("J[c,k[p]] += 1; J[k[p],k[p]] += 2", {},
               {{"J", make_array({2, 2}, [](const Point&) { return 0.0; })},
                {"k", on_device(Signed(n, 1))}}) == Values{0, each, 0, 3 * each});
}

TEST_CASE("a scatter starts from out, which may be strided, or be its own terms") {
  const std::int64_t n = GENERATE(from_range(short_and_long(6, 900)));
  const Signed keys = random_cells(n, 0, n - 1);
  const Values start = tabulate({n}, scrambled(5));
  const Values totals = added_at(start, keys, start);
  Random random(static_cast<std::uint64_t>(n));
  for (const bool is_own : {false, true}) {
    const Geometry geometry = random_geometry(random, DType::Float64, {n});
    const Canvas canvas(paint(geometry, scrambled(5)));
    const Array out(canvas.view(geometry));
    eval(kDeposit, {}, {{"k", on_device(keys)}, {"q", is_own ? out : on_device(start)}},
         {.out = out});
    CHECK(canvas.first_difference(paint(geometry, [&](const Point& at) {
      return totals[static_cast<std::size_t>(at[0])];
    })) == -1);
  }
}

TEST_CASE("a scatter out of bounds names its subscript, and leaves out as it was") {
  const auto n = GENERATE(from_range(short_and_long(5U, 5000U)));
  const Values start{1, 2, 3, 4};
  const Array out = on_device(start);
  const auto with = [&](auto keys, auto bad) {
    keys[n - 2] = bad;
    return complaint(kDeposit, {}, {{"k", on_device(keys)}, {"q", on_device(Values(n, 1))}},
                     {.out = out});
  };
  for (const std::int64_t bad : Signed{4, -1, 1LL << 32}) {
    CHECK_THAT(with(Signed(n), bad),
               Contains(fmt::format("k[p] reaches {}, but dimension 0 of rho has extent 4", bad)));
  }
  CHECK_THAT(with(Values(n), 1.5), Contains("k[p]") && Contains("whole"));
  CHECK_THAT(with(Values(n), NAN), Contains("k[p]"));
  CHECK(flat(out) == start);
  CHECK_THAT(complaint("rho[wrap(k[p])] += 1", {},
                       {{"rho", on_device(Values())}, {"k", on_device(Signed(n))}}),
             Contains("extent 0"));
}

TEST_CASE(
    "a scatter of integers is exact or an error, and one of complex numbers adds both parts") {
  const std::int64_t n = GENERATE(from_range(short_and_long(4, 400)));
  constexpr std::int64_t kLarge = INT64_MAX - 1000;
  const auto count = [&](std::int64_t each) {
    return eval(kDeposit, {},
                {{"rho", on_device(Signed{kLarge, -1})},
                 {"k", on_device(Signed(static_cast<std::size_t>(n)))},
                 {"q", on_device(Signed(static_cast<std::size_t>(n), each))}});
  };
  CHECK(count(2).to_vector<std::int64_t>() == Signed{kLarge + 2 * n, -1});
  CHECK_THAT(refusal([&] { count(300); }).what(), Contains("int64"));
  const auto half = static_cast<double>(n) / 2;
  CHECK_SAME(values("z[p % 2] += complex(q[p], p % 2)", {},
                    {{"z", on_device(std::vector<std::complex<double>>{{1, 2}, {3, 4}})},
                     {"q", on_device(Values(static_cast<std::size_t>(n), 2))}}),
             {1 + 2 * half, 2, 3 + 2 * half, 4 + half});
}

TEST_CASE("a scatter keeps NaN and infinities in their cells, and adds floats in double") {
  const auto n = GENERATE(from_range(short_and_long(7U, 30'000U)));
  std::vector<float> q(n, 0.1F);
  Signed keys(n, 3);
  std::ranges::copy(std::vector<float>{NAN, INFINITY, INFINITY, -INFINITY}, q.begin());
  std::ranges::copy(Signed{0, 1, 2, 2}, keys.begin());
  const Array rho =
      eval(kDeposit, {},
           {{"rho", on_device(std::vector<float>(5))}, {"k", on_device(keys)}, {"q", on_device(q)}},
           {.precision = Precision::Single});
  CHECK(rho.dtype() == DType::Float32);
  CHECK_SAME(flat(rho), {NAN, HUGE_VAL, NAN, (n - 4) * double{0.1F}, 0}, 1e-7);
}

TEST_CASE("a scatter has the same bits on every run, and at any thread count", "[threads]") {
  const std::int64_t n = backend().is_fast() ? 700'001 : 40'001;
  const std::int64_t count = GENERATE(3, 100'003);
  const Signed keys = random_cells(n, 0, count - 1);
  Random random(1);
  const Values q = tabulate({n}, [&](const Point&) { return std::exp(random.real(-20, 0)); });
  const Values start(static_cast<std::size_t>(count));
  const Inputs inputs{{"rho", on_device(start)}, {"k", on_device(keys)}, {"q", on_device(q)}};
  const Values first = values(kDeposit, {}, inputs, {.threads = 1});
  CHECK_SAME(first, added_at(start, keys, q), 1e-12);
  for (const int threads : {1, 2, 5})
    CHECK_SAME(values(kDeposit, {}, inputs, {.threads = threads}), first);
}

TEST_CASE("a repeated scatter takes and checks its new subscripts") {
  const Kernel kernel = engine().compile(kDeposit);
  const Array out = on_device(Values(6));
  const Array keys = on_device(Signed(300));
  const Values q = tabulate({300}, scrambled(6));
  const Inputs inputs{{"k", keys}, {"q", on_device(q)}};
  const auto draw_keys = [&](int below) {
    eval("(x*x + n) % n", {{"x", range(300)}}, {{"n", below}}, {.out = keys});
  };
  Values expected(6);
  for (int below = 1; below <= 6; ++below) {
    draw_keys(below);
    kernel.run(out, inputs);
    expected = added_at(expected, keys.to_vector<std::int64_t>(), q);
  }
  draw_keys(11);
  CHECK_THAT(refusal([&] { kernel.run(out, inputs); }).what(), Contains("k[p] reaches 9"));
  CHECK(flat(out) == expected);
}

TEST_CASE("a scatter names its indices in all of its arrays, or in none") {
  const Inputs inputs{{"rho", on_device(Values(3))},
                      {"k", on_device(Signed{0, 2, 2})},
                      {"q", on_device<double>({1, 2, 4})}};
  CHECK_SAME(values("rho[k] += q", {}, inputs), {1, 0, 6});
  CHECK_SAME(values("rho[k[p]] += q[p] + sum(q)", {}, inputs), {8, 0, 20});
  CHECK_THAT(complaint("rho[k[p]] += q", {}, inputs), Contains("q needs subscripts here"));
  CHECK_THAT(complaint("rho[k] += q[p]", {}, inputs), Contains("neither on the left nor reduced"));
  CHECK_THAT(complaint("rho[k[p+1]] += 1", {}, inputs), Contains("make it a range axis"));
}

TEST_CASE("only += and -= scatter, and into an array that has values", "[once]") {
  const Inputs inputs{{"rho", on_device(Values(4))}, {"k", on_device(Signed(9))}};
  for (const char* formula : {"rho[k[p]] = 1", "rho[k[p]] *= 2", "rho[k[p]] /= 2", "rho[k] = 1"}) {
    CAPTURE(formula);
    CHECK_THAT(complaint(formula, {}, inputs), Contains("+= and -="));
  }
  CHECK_THAT(complaint("z[k[p]] += 1", {}, inputs), Contains("z has no earlier value to update"));
}
