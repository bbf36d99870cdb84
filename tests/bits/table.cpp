// Two builds give the same bits, though each has another architecture or another LLVM:
//   GRIDJIT_TEST_BITS=folder one/bin/gridjit-bits --backend avx2       # makes the folder
//   GRIDJIT_TEST_BITS=folder other/bin/gridjit-bits --backend neon     # compares with it
// The inputs are kept there too, since compilers draw a call's random arguments in different
// orders.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <span>

#include <fmt/ranges.h>

#include "tests/bits/record.hpp"
#include "tests/support/hard_arguments.hpp"
#include "tests/support/random_program.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

using Formulas = std::vector<std::string>;

constexpr std::size_t kPoints = 600;

/// One test's part of the folder.
class BitTable {
 public:
  BitTable() : record_(folder() / Catch::getResultCapture().getCurrentTestName(), is_first()) {}

  template <class Number>
  const Inputs& add(const char* name, const std::vector<Number>& own, const Shape& shape = {}) {
    const auto owner = std::make_shared<std::vector<Number>>(record_.share(own));
    const Shape extents = shape.empty() ? Shape{std::ssize(*owner)} : shape;
    inputs_.emplace_back(name, Array(View(owner->data(), extents), owner));
    return inputs_;
  }
  std::string share(const std::string& own) {
    const std::vector letters = record_.share(std::vector(own.begin(), own.end()));
    return {letters.begin(), letters.end()};
  }

  void check(const Values& found) { CHECK_SAME(found, record_.share(found)); }
  void check(const std::string& formula, const Axes& axes = {}, const Options& options = {}) {
    CAPTURE(formula);
    const Array found = eval(formula, axes, inputs_, options);
    // Doubles would lose their low bits.
    if (found.dtype() == DType::Int64) return check_integers(found.to_vector<std::int64_t>());
    if (found.dtype() == DType::UInt64) return check_integers(found.to_vector<std::uint64_t>());
    check(flat(found));
  }
  /// A few at a time, which are still inlined.
  void check_together(std::span<const std::string> formulas, const Options& options) {
    while (!formulas.empty()) {
      const auto group = formulas.first(std::min<std::size_t>(12, formulas.size()));
      check(fmt::format("[{}]", fmt::join(group, ", ")), {}, options);
      formulas = formulas.subspan(group.size());
    }
  }

 private:
  template <class Integer>
  void check_integers(const std::vector<Integer>& found) {
    CHECK(found == record_.share(found));
  }

  static std::filesystem::path folder() {
    const char* path = std::getenv("GRIDJIT_TEST_BITS");
    if (path == nullptr) throw std::runtime_error("$GRIDJIT_TEST_BITS must name a folder");
    return path;
  }
  static bool is_first() {
    static const bool is_new = std::filesystem::create_directories(folder());
    return is_new;
  }

  bits::Record record_;
  Inputs inputs_;
};

/// Neighbours take different branches. No order is so high that its recurrence takes long.
template <class Real>
std::vector<Real> mixed_arguments(std::uint64_t seed) {
  const Values hard = hard_arguments<Real>(kPoints, seed);
  Random random(seed);
  std::vector<Real> xs;
  for (const double own : hard) {
    const double any = hard[static_cast<std::size_t>(random.whole(0, kPoints - 1))];
    const double x = random.pick({own, own, any, static_cast<double>(random.whole(-3, 12)),
                                  random.real(-1, 1), random.real(0, 40)});
    const bool is_long = x == std::trunc(x) && std::abs(x) > 2000 && std::abs(x) < 2e6;
    xs.push_back(static_cast<Real>(is_long ? std::fmod(x, 200) : x));
  }
  return xs;
}

template <class Real>
Options add_hard_inputs(BitTable& table) {
  std::uint64_t seed = 0;
  for (const char* name : {"a", "b", "c", "d"}) table.add(name, mixed_arguments<Real>(++seed));
  return {.precision = precision_of(dtype_of<Real>()), .seed = 3};
}

/// Of all sizes and both signs, so that any other order of a sum rounds otherwise.
template <class Real>
std::vector<Real> terms(std::size_t count, std::uint64_t seed) {
  Random random(seed);
  std::vector<Real> xs(count);
  for (Real& x : xs) x = static_cast<Real>(random.real(-1, 1) * std::exp(random.real(-9, 3)));
  return xs;
}

}  // namespace

TEMPLATE_TEST_CASE("real functions", "", double, float) {
  BitTable table;
  Formulas formulas = calls_of_every_function({"a", "b", "c", "d"});
  REQUIRE(formulas.size() > 100);
  formulas.insert(formulas.end(),
                  {"lambertw(a, -1)", "a % b", "a // b", "a*b + c", "a/b - c*d", "min(a, b, 0)",
                   "max(a, b, -0.0)", "a < b ? a : b", "a > 0 ? a : 0", "(0*isnan(a))/(b > 2)",
                   "a/(b > 2)", "(a > 1)*b", "-(a*b) - c", "a^3 + b^-2 + c^1.5",
                   "diff(a*sin(a*b), a)", "rand() + 0*isnan(a)", "randn() + 0*isnan(a)"});
  table.check_together(formulas, add_hard_inputs<TestType>(table));
}

TEMPLATE_TEST_CASE("complex functions", "", double, float) {
  BitTable table;
  Formulas formulas{"complex(a, b)*complex(c, d)", "complex(a, b)/complex(c, d)",
                    "complex(a, b)^complex(c, d)", "complex(a, b)^2 + complex(c, d)"};
  for (const FunctionInfo& row : functions()) {
    if (row.parameters == "x" && !engine().check(row.names[0] + "(1i)"))
      formulas.push_back(row.names[0] + "(complex(a, b))");
  }
  REQUIRE(formulas.size() > 35);
  table.check_together(formulas, add_hard_inputs<TestType>(table));
}

TEMPLATE_TEST_CASE("functions of one point", "", double, float) {
  BitTable table;
  const Precision precision = precision_of(dtype_of<TestType>());
  const Inputs& inputs = table.add("x", mixed_arguments<TestType>(1));
  table.add("y", mixed_arguments<TestType>(2));
  const Values xs = flat(*inputs[0].array());
  const Values ys = flat(*inputs[1].array());
  Formulas formulas = calls_of_functions("x", "y");
  formulas.insert(formulas.end(), {"x*y + 1", "x // y", "x < y ? x : y", "(x > 1)/(y > 2)",
                                   "real(sqrt(complex(x, y)))", "diff(hypot(x, y), x)"});
  for (const std::string& formula : formulas) {
    CAPTURE(formula);
    const Function f = engine().function(formula, {"x", "y"}, {.precision = precision});
    Values found(kPoints);
    std::ranges::transform(xs, ys, found.begin(), [&](double x, double y) { return f(x, y); });
    table.check(found);
  }
}

TEMPLATE_TEST_CASE("integers and conversions", "", double, float) {
  BitTable table;
  Options options = add_hard_inputs<TestType>(table);
  options.overflow = Overflow::Wrap;
  Random random(1);
  Signed k{INT64_MIN, INT64_MAX, 0, -1};
  // Next to the ties of singles and of doubles.
  while (k.size() < kPoints) {
    const std::int64_t top = std::int64_t{1} << random.whole(0, 62);
    const std::int64_t size = top + (top >> random.pick({24, 53, 1})) + random.whole(-1, 1);
    k.push_back(random.one_in(2) ? size : -size);
  }
  table.add("k", k);
  table.add("n", Unsigned(k.begin(), k.end()));
  table.add("s", std::vector<std::int8_t>(k.begin(), k.end()));
  table.add("w", std::vector<std::uint16_t>(k.rbegin(), k.rend()));
  for (const char* formula : {"1.0*k", "1.0*n", "s/w", "k < a", "n >= b", "k*k + s", "k // (w + 1)",
                              "k % (s == 0 ? 7 : s)", "n // 10", "abs(k)", "max(k, s)", "sum(k)"})
    table.check(formula, {}, options);
  options.overflow = {};
  for (const DType dtype : {DType::Int8, DType::UInt8, DType::Int32, DType::UInt32, DType::Int64,
                            DType::UInt64, DType::Bool, DType::Float32}) {
    options.dtype = dtype;
    table.check("a*1.0", {}, options);
  }
}

TEMPLATE_TEST_CASE("reductions, scans, bins and contractions", "", double, float) {
  BitTable table;
  table.add("u", terms<TestType>(20011, 1));
  table.add("m", terms<TestType>(37 * 300, 2), {37, 300});
  table.add("w", terms<TestType>(300 * 29, 3), {300, 29});
  table.add("v", terms<TestType>(300, 4));
  table.add("p", terms<TestType>(201 * 3, 5), {201, 3});
  table.add("g", terms<TestType>(21, 6));
  const Options options{.precision = precision_of(dtype_of<TestType>()), .seed = 5};
  for (const char* formula :
       {"[sum(u), mean(u), var(u), std(u), logsumexp(u), prod(1 + u/100), sum(u*u)]",
        "[min(u), max(u), argmin(u), argmax(u), nansum(sqrt(u)), nanmax(log(u)), max(log(u))]",
        "[1/min(0*u), 1/max(0*u)]",
        "sum(exp(1i*u))",
        "prod(1 + 1i*u/100)",
        "sum(u[i] for i if u[i] > 0.1)",
        "r[i] = sum(m[i,j] for j)",
        "r[j] = sum(m[i,j] for i)",
        "r[i] = sum(m[i,j]*v[j] for j)",
        "r[i,k] = sum(m[i,j]*w[j,k] for j)",
        "r[i,k] = sum(complex(m[i,j], v[j])*w[j,k] for j)",
        "r[i,k] = min(abs(m[i,j] - w[j,k]) for j)",
        "r[i] = sum(1/sqrt(sum((p[i,k] - p[j,k])^2 for k) + 0.01) for j)",
        "r[i] = sum(u[i+j]*g[j] for j)",
        "r[i,j] = m[i,wrap(j+1)] + m[clamp(i-1),j] - 2*m[i,j]",
        "r[j,i] = m[i,j]",
        "cumsum(u)",
        "cumprod(1 + u/100)",
        "cummax(u)",
        "r[i,j] = cumsum(m[i,j] for i)",
        "r[k] = v[k]; r[floor(14*abs(u[i]))] += u[i]",
        "z = 0; repeat 50 while abs(z) < 2 { z = z*z + complex(v, 0.5) }; z"})
    table.check(formula, {}, options);
  for (const Axis& bins : {cells(-3, 3, 50), periodic(0, 1, 7), geomspace(1e-5, 9, 300)}) {
    for (const char* fold : {"sum", "mean", "max", "var"})
      table.check(fmt::format("{}(u[i] for i if u[i] in x)", fold), {{"x", bins}}, options);
  }
  const Axes grid{{"x", linspace(-1, 2, 130)}, {"y", cells(0, 3, 70)}};
  for (const char* formula : {"integrate(exp(-x*y))", "sum(randn()*x*y)", "cumintegrate(x*y for x)",
                              "interp(x*y, [0, 1, 3], [2, -1, 0.1])"})
    table.check(formula, grid, options);
}

TEST_CASE("coordinates") {
  BitTable table;
  for (const Axis& axis : {linspace(0.1, 7e5, 3001), cells(-1e-3, 9, 3001), periodic(1, 7, 3001),
                           geomspace(1e-7, 3e11, 3001), geomspace(-1e300, -1e-300, 3001)})
    table.check("x", {{"x", axis}});
}

TEMPLATE_TEST_CASE("random programs", "", double, float) {
  BitTable table;
  table.add("u", mixed_arguments<TestType>(1));
  table.add("v", mixed_arguments<TestType>(2));
  const Options options{.precision = precision_of(dtype_of<TestType>()), .seed = 7};
  Random random(11);
  for (int count = 0; count < 60; ++count) {
    const ProgramKind kind{std::is_same_v<TestType, float>, count % 2 == 0};
    table.check("a = 0.7; b = -3.0; " + table.share(random_program(random, kind, {"u", "v"}).text),
                {}, options);
  }
}
