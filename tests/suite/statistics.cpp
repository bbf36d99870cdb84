// var, std and logsumexp, against two passes in extended precision.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// From the first term, so that even a spread of one ULP keeps its digits.
double two_pass_variance(const Values& terms) {
  const auto count = static_cast<long double>(terms.size());
  const long double origin = terms.front();
  long double mean = 0;
  for (const double term : terms) mean += term - origin;
  mean /= count;
  long double squares = 0;
  for (const double term : terms) squares += (term - origin - mean) * (term - origin - mean);
  return static_cast<double>(squares / count);
}

double two_pass_log_sum_exp(const Values& terms) {
  const long double greatest = std::ranges::max(terms);
  long double sum = 0;
  for (const double term : terms) sum += std::exp(term - greatest);
  return static_cast<double>(greatest + std::log(sum));
}

Values statistics_of(const Values& terms) {
  const double variance = two_pass_variance(terms);
  return {variance, std::sqrt(variance), two_pass_log_sum_exp(terms)};
}

Values noise_about(double centre, double reach, std::int64_t count) {
  Random random(static_cast<std::uint64_t>(count));
  Values terms(static_cast<std::size_t>(count));
  for (double& term : terms) term = centre + random.real(-reach, reach);
  return terms;
}

/// Relative to each value, however small it is.
void check_statistics(const Values& found, const Values& expected, double tolerance = 1e-15) {
  REQUIRE(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    CAPTURE(i, found[i], expected[i]);
    REQUIRE(std::abs(found[i] - expected[i]) <= tolerance * std::abs(expected[i]));
  }
}

constexpr const char* kThreeStatistics = "var(u); std(u); logsumexp(u)";

}  // namespace

TEST_CASE("var, std and logsumexp keep their digits far from 0") {
  const std::int64_t n = GENERATE(5, 37, 20011);
  const Options options{.math = GENERATE(Math::Precise, Math::Fast)};
  for (const auto& [centre, reach] :
       {std::pair(0.0, 3.0), std::pair(1e9, 1.0), std::pair(-1e15, 1.0), std::pair(1.7e18, 1e3),
        std::pair(1e140, 1e126), std::pair(1e-130, 1e-140), std::pair(128.0, 2.0),
        std::pair(-640.0, 2.0), std::pair(0.0, 2000.0)}) {
    CAPTURE(n, centre, reach);
    const Values terms = noise_about(centre, reach, n);
    check_statistics(values(kThreeStatistics, {}, {{"u", on_device(terms)}}, options),
                     statistics_of(terms), 4e-15);
  }
}

TEST_CASE("equal terms have a variance of exactly 0, and one ULP of difference shows") {
  const std::size_t n = GENERATE(1U, 7U, 10007U);
  const Options options{.math = GENERATE(Math::Precise, Math::Fast)};
  for (const double value : {0.0, 0.1, -1e9 / 3, 1e150 / 7, 1e-155 / 3, 1e-160 / 7, 1e-300}) {
    CAPTURE(n, value);
    const Inputs inputs{{"u", on_device(Values(n, value))}};
    CHECK_SAME(values("var(u); std(u); var(u*0.7)", {}, inputs, options), {0, 0, 0});
  }
  Values terms(n, 0.1);
  terms.back() = std::nextafter(0.1, 1);
  check_statistics(values("var(u)", {}, {{"u", on_device(terms)}}, options),
                   {two_pass_variance(terms)}, 1e-11);
  CHECK_SAME(values("var([x, x, x])", {{"x", Values{0.1}}}), {0});
}

TEST_CASE("statistics of no terms, and of huge, infinite and NaN ones") {
  CHECK_SAME(values(kThreeStatistics, {}, {{"u", make_array({3, 0}, scrambled(0))}}),
             {NAN, NAN, -HUGE_VAL});
  const std::size_t n = GENERATE(3U, 3000U);
  const auto with = [&](const char* formula, double most, double one) {
    Values terms(n, most);
    terms[n / 2] = one;
    return values(formula, {}, {{"u", on_device(terms)}});
  };
  CHECK_SAME(with(kThreeStatistics, 1, NAN), {NAN, NAN, NAN});
  CHECK_SAME(with(kThreeStatistics, HUGE_VAL, NAN), {NAN, NAN, NAN});
  CHECK_SAME(with(kThreeStatistics, -HUGE_VAL, NAN), {NAN, NAN, NAN});
  CHECK_SAME(with(kThreeStatistics, 1, HUGE_VAL), {NAN, NAN, HUGE_VAL});
  CHECK_SAME(with(kThreeStatistics, HUGE_VAL, -HUGE_VAL), {NAN, NAN, HUGE_VAL});
  CHECK_SAME(with(kThreeStatistics, -HUGE_VAL, -HUGE_VAL), {NAN, NAN, -HUGE_VAL});
  CHECK_SAME(with(kThreeStatistics, -HUGE_VAL, -1024), {NAN, NAN, -1024});
  // The squares overflow.
  CHECK_SAME(with(kThreeStatistics, 1e160, 1.0000000001e160), {NAN, NAN, 1.0000000001e160});
  for (const double huge : {1e30, -1e30, 1e300, -1.7e308, 1.7e308})
    CHECK_SAME(with("logsumexp(u)", huge, huge), {huge});
  CHECK_SAME(with("logsumexp(u)", -1.7e308, 1.7e308), {1.7e308});
}

TEST_CASE("statistics of a vector") {
  for (const Values& v :
       {Values{1, 2, 4}, Values{1e15, 1e15 + 1, 1e15 + 3}, Values{-9e2, -1e3, -901}})
    check_statistics(values("u = [x, b, c]; var(u); std(u); logsumexp(u)", {{"x", Values{v[0]}}},
                            {{"b", v[1]}, {"c", v[2]}}),
                     statistics_of(v));
  CHECK_SAME(values("logsumexp([x, -inf])", {{"x", Values{-HUGE_VAL, HUGE_VAL, NAN, 1e300}}}),
             {-HUGE_VAL, HUGE_VAL, NAN, 1e300});
  CHECK_SAME(values("var([1i, -1i, 1, -1]); np.std([1, 5]); var(3); logsumexp(3)"), {1, 2, 0, 3},
             1e-15);
}

TEST_CASE("statistics of integer, complex, vector and single terms") {
  const std::int64_t n = GENERATE(8, 800);
  const Inputs inputs{{"m", n}};
  const double of_range = static_cast<double>(n * n - 1) / 12;
  check_statistics(
      values("var(k + 2^50 for k in range(m)); std(k % 2 == 0 for k in range(m))", {}, inputs),
      {of_range, 0.5});
  check_statistics(values("var([k, complex(k, 2*k)] for k in range(m))", {}, inputs),
                   {of_range, 5 * of_range});
  check_statistics(values("std(complex(3*k, 4*k) for k in range(m))", {}, inputs),
                   {5 * std::sqrt(of_range)});
  for (const char* formula : {"logsumexp(1i*k for k in range(m))", "logsumexp([m, 1i])"})
    CHECK_THAT(complaint(formula, {}, inputs), Contains("logsumexp takes real terms"));

  for (const double centre : {1e6, 1e-20, 1e30}) {
    const Values wide = noise_about(centre, centre * 1e-6, n);
    const std::vector<float> singles(wide.begin(), wide.end());
    const Array found = eval("[std(u), logsumexp(u)]", {}, {{"u", on_device(singles)}});
    const Values expected = statistics_of({singles.begin(), singles.end()});
    CHECK(found.dtype() == DType::Float32);
    check_statistics(flat(found), {expected[1], expected[2]}, 1e-7);
  }
}

TEST_CASE("statistics along rows, columns, pairs and axes") {
  const auto [rows, columns] =
      GENERATE(table<std::int64_t, std::int64_t>({{300, 130}, {1100, 30}, {40, 6}}));
  const Values a = noise_about(1e9, 3, rows);
  const Values b = noise_about(0, 300, columns);
  const auto element = [&](const Point& p) {
    return a[static_cast<std::size_t>(p[0])] + b[static_cast<std::size_t>(p[1])];
  };
  const auto along = [&](std::int64_t kept, std::int64_t terms, bool keeps_rows) {
    Values all;
    for (std::size_t which = 0; which < 3; ++which) {
      for (std::int64_t k = 0; k < kept; ++k) {
        const auto term = [&](const Point& p) {
          return element(keeps_rows ? Point{k, p[0]} : Point{p[0], k});
        };
        all.push_back(statistics_of(tabulate({terms}, term))[which]);
      }
    }
    return all;
  };
  const Values by_row = along(rows, columns, true);
  const Values by_column = along(columns, rows, false);
  const Inputs inputs{
      {"u", make_array({rows, columns}, element)}, {"a", on_device(a)}, {"b", on_device(b)}};
  const auto three = [&](std::string_view kept, std::string_view terms) {
    Values all;
    for (const char* name : {"var", "std", "logsumexp"}) {
      const Values own = values(fmt::format("v[{}] = {}({})", kept, name, terms), {}, inputs);
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  };
  check_statistics(three("i", "u[i,j] for j"), by_row);
  check_statistics(three("j", "u[i,j] for i"), by_column);
  check_statistics(three("i", "a[i] + b[j] for j"), by_row);
  check_statistics(
      values("f = x + y; var(f for x); std(f for x); logsumexp(f for x)", {{"x", a}, {"y", b}}),
      by_column);
}

TEST_CASE("statistics of what changes in a loop") {
  const Values terms = noise_about(1e12, 2, GENERATE(6, 100, 2000));
  const Inputs inputs{{"u", on_device(terms)}};
  const Values expected = statistics_of(terms);
  // The scale doubles, which is exact, and is 1 in the last iteration.
  const char* loop =
      "p = 0; q = 0; repeat 3 { p = var(s*u[j] for j); q = logsumexp(s*u[j] for j); s = 2*s }; [p, "
      "q]";
  check_statistics(values(fmt::format("s = x; {}", loop), {{"x", Values{0.25, 0.25}}}, inputs),
                   {expected[0], expected[0], expected[2], expected[2]});
  check_statistics(values(fmt::format("s = 0.25; {}", loop), {}, inputs),
                   {expected[0], expected[2]});
  const Array of_complex = eval("s = 1; repeat 2 { s = std(s*1i*(k % 2) for k in range(40)) }; s");
  CHECK_SAME(flat(of_complex), {0.25});
}

TEST_CASE("the blocks of a split combine their statistics") {
  const Values terms = noise_about(1e15, 400, 90);
  const Values expected = statistics_of(terms);
  for (const auto& [formula, value] :
       {std::pair("var(x)", expected[0]), std::pair("logsumexp(x)", expected[2])}) {
    const Split split = engine().split(formula, {{"x", terms}});
    REQUIRE(split.stages().size() == 2);
    const auto first = split.run(0, {{0, 31}}, {}).to_vector<std::int64_t>();
    const Array second = split.run(0, {{31, {}}}, {});
    Signed parts;
    for (const std::int64_t word : second.to_vector<std::int64_t>())
      parts.insert(parts.end(), {first[parts.size() / 2], word});
    const Array totals =
        split.combine(0, View(parts.data(), {std::ssize(first), 2})).to(second.device());
    check_statistics(flat(split.run(1, {}, {totals.view()})), {value});
  }
}

TEST_CASE("the derivatives of statistics") {
  const Values terms = noise_about(0x1p30, 2, GENERATE(5, 500));
  const Inputs inputs{{"u", on_device(terms)}, {"k", 2.0}};
  const double variance = two_pass_variance(terms);
  check_statistics(
      values("diff(var(k*u), k); diff(var(k*u), k, 2); diff(std(k*u), k); diff(var(k*u*1i), k)", {},
             inputs),
      {4 * variance, 2 * variance, std::sqrt(variance), 4 * variance}, 1e-13);
  // At k = 0 the weights are equal, so these are the mean and the variance.
  const Values small = noise_about(1, 2, std::ssize(terms));
  const double mean = std::reduce(small.begin(), small.end()) / static_cast<double>(small.size());
  const Inputs at_zero{{"u", on_device(small)}, {"k", 0.0}};
  check_statistics(values("f = logsumexp(k*u); diff(f, k); diff(f, k, 2)", {}, at_zero),
                   {mean, two_pass_variance(small)}, 1e-13);
  check_statistics(values("diff(logsumexp(1e30 + k*u), k)", {}, at_zero), {mean}, 1e-13);
  CHECK_SAME(values("diff(std(k*u), k); diff(var(k*u), k)", {}, at_zero), {NAN, 0}, 1e-15);
  check_statistics(values("diff(std(k*u*1i), k)", {}, inputs), {std::sqrt(variance)}, 1e-13);
  CHECK_SAME(values("f = logsumexp([k, 0]); diff(f, k); diff(f, k, 2); diff(var([k, -k]), k, 2)",
                    {}, at_zero),
             {0.5, 0.25, 2}, 1e-15);
}

TEST_CASE("a formula's own var, std and logsumexp come first") {
  CHECK(values("var = 2; std = sqrt(var + 7); logsumexp = std*var; logsumexp") == Values{6});
  CHECK(values("var(a, b) = a - b; std(a) = 2*a; logsumexp(a) = -a; var(std(4), logsumexp(1))") ==
        Values{9});
  CHECK(values("std*var + std([1, 5])", {}, {{"std", 3}, {"var", 4}}) == Values{14});
}
