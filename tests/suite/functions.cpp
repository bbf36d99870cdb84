// Functions of one point: on the CPU as machine code, and on a GPU inside another kernel.
#include <cfenv>
#include <cmath>
#include <span>
#include <thread>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

const Axes& points() {
  static const Axes axes{
      {"x", Axis({-1e300, -7.5, -1, -0.0, 0, 1e-310, 0.3, 2, 800, INFINITY, NAN})},
      {"y", Axis({-2, 0.25, 3})}};
  return axes;
}

/// Each result at each of `points`, from the back end's kind of function.
Values by_function(const Engine& own, const std::string& formula,
                   const FunctionOptions& options = {}) {
  if (backend().device.is_cuda()) {
    const DeviceFunction made = own.device_function("f", formula, {"x", "y"}, options);
    const std::string body =
        made.result_count == 1
            ? "return f(x, y);"
            : fmt::format("{} r[{}]; f(x, y, r); return r[(int)c];",
                          options.precision == Precision::Single ? "float" : "double",
                          made.result_count);
    Axes axes = points();
    axes.insert(axes.begin(), {"c", range(static_cast<std::int64_t>(made.result_count))});
    const std::string source =
        made.source + "__device__ double pick(double c, double x, double y) {" + body + "}";
    return flat(
        engine()
            .with_definitions(Definitions().add_native("pick", {.arity = 3, .cuda_source = source}))
            .eval("pick(c, x, y)", axes));
  }
  const Function f = own.function(formula, {"x", "y"}, options);
  Values all;
  Values results(f.result_count());
  for (std::size_t c = 0; c < results.size(); ++c) {
    for (const double x : points()[0].axis.coordinates()) {
      for (const double y : points()[1].axis.coordinates()) {
        f.array_pointer()(std::array{x, y}.data(), results.data());
        all.push_back(results.size() == 1 ? f(x, y) : results[c]);
      }
    }
  }
  return all;
}

}  // namespace

TEST_CASE("a function of one point has a grid's bits for exact operations") {
  for (const std::string formula :
       {"x*y + 1/3", "y", "2", "x^3/y - sqrt(y)", "x < y < 1 ? x/y : max(x, y) // 2", "[x, x*y, 5]",
        "r = abs(x); round(r) % y", "diff(x^3*y, x) + interp(x, [-2, 0, y + 2], [1, y, 5])",
        "v = x; n = 0; repeat 50 while v > 1 { repeat 2 { v = v/2 }; n = n + y }; [n, v]",
        "sum(x*n + m for n in range(3), m in range(1, 3))",
        "argmin(abs(n - y) for n in range(40))"}) {
    CAPTURE(formula);
    CHECK_SAME(by_function(engine(), formula), values(formula, points()));
    CHECK_SAME(by_function(engine(), formula, {.precision = Precision::Single}),
               values(formula, points(), {}, {.precision = Precision::Single}));
  }
}

TEST_CASE("a function of one point takes a block, and a count from its parameters") {
  const std::string power = "p(b, n) = { r = 1; repeat n { r = r*b }; r }; ";
  CHECK_SAME(by_function(engine(), power + "p(x, y)"),
             values(power + "y == 0.25 ? nan : p(x, y)", points()));
}

TEST_CASE("a function of one point has every built-in, with a grid's bits") {
  const std::vector<std::string> calls = calls_of_functions("x/y", "y");
  // A few at a time are inline, and all at once are not.
  for (const std::size_t count : {std::size_t{8}, calls.size()}) {
    for (std::size_t first = 0; first < calls.size(); first += count) {
      const std::string formula = fmt::format(
          "[{}]",
          fmt::join(std::span(calls).subspan(first, std::min(count, calls.size() - first)), ", "));
      CAPTURE(formula);
      CHECK_SAME(by_function(engine(), formula), values(formula, points()));
      CHECK_SAME(by_function(engine(), formula, {.precision = Precision::Single}),
                 values(formula, points(), {}, {.precision = Precision::Single}));
    }
  }
}

TEST_CASE("a function's results are its components, with complex ones as pairs") {
  CHECK_SAME(by_function(engine(), "a = [y, 2y]; z = complex(y, 1)^2; unused = x",
                         {.results = {"z", "a"}}),
             values("[y*y - 1, y + y, y, 2y]", points()));
  CHECK_SAME(by_function(engine(), "sum(y/n for n in range(1, 700))"),
             values("sum(y/n for n in range(1, 700))", points()), 1e-13);
  CHECK_SAME(by_function(engine(), "y*y + 1", {.math = Math::Fast}), values("y*y + 1", points()));
}

TEST_CASE("a function of one point takes a host's definitions") {
  Definitions host;
  host.add_constant("k", 3).add_functions("twice(s) = 2*s");
  host.add_native(
      "inverse", [](double s) { return s > 0 ? 1 / s : throw std::domain_error("not positive"); },
      "__device__ double inverse(double s) { if (!(s > 0)) __trap(); return 1/s; }");
  const Engine own = engine().with_definitions(host);
  CHECK_SAME(by_function(own, "y > 0 and inverse(y) > 1 ? twice(inverse(y)) : k"),
             values("y > 0 and 1/y > 1 ? 2*(1/y) : 3", points()));
  CHECK_THROWS_AS(own.function("sin(x) + inverse(x)", {"x"})(-1), std::domain_error);
}

TEST_CASE("a function is a plain pointer, serves many threads and outlives its engine",
          "[threads]") {
  const Function f = Engine().function("a*x + 1", {"a", "unused", "x"});
  auto* const plain = f.pointer<double(double, double, double)>();
  std::array<double, 4> sums{};
  {
    std::vector<std::jthread> threads;
    for (std::size_t t = 0; t < sums.size(); ++t) {
      threads.emplace_back([&, t] {
        for (int i = 0; i < 1000; ++i) sums.at(t) += f(t, 0, i) + plain(1, 0, 0);
      });
    }
  }
  CHECK(sums == std::array<double, 4>{2000, 501500, 1001000, 1500500});
  CHECK(engine().function("[x, -x]", {"x"}).values<2>(3) == std::array<double, 2>{3, -3});
  CHECK(engine().function("pi", {})() == M_PI);
}

TEST_CASE("a function reads the host's variables at each call") {
  std::array<double, 2> speeds{2, 3};
  const Function first = engine().function("e*t", {"t"}, {.variables = {{"e", speeds.data()}}});
  const Function second = engine().function("e*t", {"t"}, {.variables = {{"e", &speeds[1]}}});
  speeds[0] = 5;
  CHECK(std::pair(first(10), second(10)) == std::pair(50.0, 30.0));
  CHECK_THAT(refusal([] {
               std::ignore = engine().function("v", {}, {.variables = {{"v", nullptr}}});
             }).what(),
             Contains("no address"));
  CHECK_THAT(refusal([&] {
               std::ignore =
                   engine().device_function("f", "1", {}, {.variables = {{"v", speeds.data()}}});
             }).what(),
             Contains("variables"));
}

TEST_CASE("a function computes nothing for a side that it does not take") {
  for (const char* formula : {"x > 0 ? log(x)/x : 5", "(x > 0 ? 1/x : 2) + (x < 0 ? 1/x : 3)",
                              "5*(x == 0 or 1/x > 1)", "x == 0 ? 5 : x*inf"}) {
    const Function f = engine().function(formula, {"x"});
    std::feclearexcept(FE_ALL_EXCEPT);
    ::feenableexcept(FE_DIVBYZERO | FE_INVALID);
    const double value = f(0);
    const int raised = std::fetestexcept(FE_DIVBYZERO | FE_INVALID);  // A CPU may have no traps.
    ::fedisableexcept(FE_ALL_EXCEPT);
    CHECK(raised == 0);
    CHECK(value == 5);
  }
  // Here each side would need its own copy of all the choices before it.
  const std::string chain = "v = x; " + repeated("v = y > @/10 ? v/2 + 1 : v*v/9", 40, "; ");
  CHECK_SAME(by_function(engine(), chain), values(chain, points()));
}

TEST_CASE("what a function of one point cannot be is refused", "[once]") {
  const auto refused = [](std::string_view formula) -> std::string {
    return refusal([&] { std::ignore = engine().function(formula, {"x"}); }).what();
  };
  CHECK_THAT(refused("x*t"), Contains("unknown name 't'"));
  CHECK_THAT(refused("x = 2; x"), Contains("cannot define it"));
  CHECK_THAT(refused("v[0] = x"), Contains("no arrays"));
  CHECK_THAT(refused("sum(x*n for n in range(10^12))"), Contains("limit"));
  CHECK_THAT(refused("sum(n for n in range(x))"), Contains("a bound of range"));
  const Function pair = engine().function("[x, 1]", {"x"});
  CHECK_THAT(refusal([&] { pair(1); }).what(), Contains("has 2 results"));
  CHECK_THAT(refusal([&] { std::ignore = pair.values<2>(1, 2); }).what(),
             Contains("takes 1 argument"));
  CHECK_THAT(refusal([&] { std::ignore = engine().device_function("f(){}", "1", {}); }).what(),
             Contains("cannot name"));
}

TEST_CASE("device functions share a kernel, and are not fused by its flags", "[cuda]") {
  const auto ptx = [](Math math) {
    const std::string source =
        engine().device_function("f", "secret*y + y", {"secret", "y"}, {.math = math}).source +
        engine().device_function("g", "a*a - 1", {"a"}, {.math = math}).source +
        "__device__ double both(double x) { return f(x, g(x)); }";
    CHECK_THAT(source, !Contains("secret"));
    const Engine own = engine().with_definitions(
        Definitions().add_native("both", {.arity = 1, .cuda_source = source}));
    return own.show(Listing::Ptx, "both(u)", {}, {{"u", on_device<double>({1, 2})}},
                    {.math = Math::Fast});
  };
  CHECK_THAT(ptx(Math::Precise), !Contains("fma.rn.f64") && Contains("mul.rn.f64"));
  CHECK_THAT(ptx(Math::Fast), Contains("fma.rn.f64"));
}

TEST_CASE("dropped functions give their code back", "[once]") {
  const Engine own({.disk_cache_bytes = 0, .memory_cache_entries = 4});
  for (int i = 0; i < 20; ++i) CHECK(own.function(fmt::format("x + {}", i), {"x"})(1) == i + 1);
  CHECK(own.statistics().compiled == 20);
  CHECK(own.statistics().resident == 4);
}
