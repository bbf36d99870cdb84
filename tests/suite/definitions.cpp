// The constants and functions that a host adds.
#include <atomic>
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

const Axes& sheet() {
  static const Axes axes{{"x", linspace(-2, 2, 7)}, {"y", linspace(0.5, 3, 37)}};
  return axes;
}

Values with(const Definitions& host, std::string_view formula, const Axes& axes = sheet(),
            const Inputs& inputs = {}, const Options& options = {}) {
  return flat(engine().with_definitions(host).eval(formula, axes, inputs, options));
}

Definitions with_mix(double weight = 3) {
  return Definitions().add_native(
      "mix", [weight](double a, double b) { return a + weight * b; },
      fmt::format("__device__ double mix(double a, double b) {{ return a + {}*b; }}", weight));
}

}  // namespace

TEST_CASE("a host's constants hide built-ins, and a formula's own names hide them") {
  Definitions host;
  host.add_constant("e", 1.5).add_constant("x", 9).add_constant("n", 2).add_constant("z0", {0, 2});
  CHECK_SAME(with(host, "e*x*y"), values("1.5*x*y", sheet()));
  CHECK_SAME(with(host, "n = 4; e*n*y", sheet(), {{"e", 3}}), values("12*y", sheet()));
  CHECK_SAME(with(host, "z0*y"), values("2i*y", sheet()));
  CHECK_SAME(
      with(host, "u[n] + sum(m for m in range(n))", {}, {{"u", on_device<double>({5, 6, 7})}}),
      {8});
  CHECK(engine().eval("e").item() == std::exp(1.0));

  const Engine own = engine().with_definitions(host);
  CHECK(own.inputs_of("e*q") == std::vector<std::string>{"q"});
  CHECK(own.compile("e*q").eval({{"q", 2}, {"e", 3}}).item() == 6);
  CHECK_THAT(
      refusal([&] { own.eval("v[n] = u[n]", {}, {{"u", on_device<double>({5, 6, 7})}}); }).what(),
      Contains("could be meant as an index"));
  CHECK_THAT(refusal([&] { own.eval("z00"); }).what(), Contains("did you mean 'z0'"));
}

TEST_CASE("an engine keeps the definitions that it was given") {
  Definitions host;
  host.add_constant("g", 2).add_functions("fall(t) = g*t");
  const Engine earlier = engine().with_definitions(host);
  host.add_constant("g", 5);
  CHECK_SAME(flat(earlier.eval("g*y", sheet())), values("2*y", sheet()));
  CHECK_SAME(with(host, "g*y + fall(x)"), values("5*y + 2*x", sheet()));
}

TEST_CASE("a host's functions see none of the formula's names") {
  Definitions host;
  host.add_constant("k", 2).add_functions("series(x) = sum(x*n for n in range(4)); sin(x) = k*x");
  host.add_functions("nested(x) = sum(series(x + n) for n in range(30))\nrow(u, j) = sum(u[j, :])");
  CHECK_SAME(
      with(host, "k = 7; series(x) = 0; q = n; k*sin(y) + q + np.sin(0)", sheet(), {{"n", 1}}),
      values("7*(2*y) + 1", sheet()));
  CHECK_SAME(with(host, "sum(nested(n*y) for n in range(3))"), values("540*y + 7830", sheet()),
             1e-14);
  CHECK_SAME(with(host, "sin([x, 1i*y])"), values("2*[x, 1i*y]", sheet()));
  const Array u =
      make_array({3, 2}, [](const Point& p) { return static_cast<double>(p[0] + p[1]); });
  CHECK_SAME(with(host, "v[i] = row(u, i)", {}, {{"u", u}}), {1, 3, 5});
}

TEST_CASE("a host's functions share their indices, so a library may have many") {
  Definitions host;
  for (int i = 1; i <= 70; ++i)
    host.add_functions(fmt::format("f{0}(s) = sum(s*n for n in range(3)) + {0}", i));
  CHECK_SAME(with(host, "f1(f2(y)) + " + repeated("f@(1)", 70, "+")),
             values("9*y + 7 + 2695", sheet()), 1e-15);
}

TEST_CASE("an error in a host's function points at its call", "[once]") {
  const Engine own = engine().with_definitions(
      Definitions().add_functions("inner(a) = a < 1; outer(a) = inner(a)"));
  const Error error = refusal([&] { own.eval("1 + outer(2i)"); });
  CHECK(error.span().value_or(SourceSpan{}).column == 5);
  CHECK_THAT(error.what(), Contains("in the function outer"));
  CHECK_THAT(refusal([&] { own.eval("outer(1, 2)"); }).what(), Contains("outer(a)"));
  CHECK_THAT(refusal([&] { own.eval("outr(1)"); }).what(), Contains("outer"));
}

TEST_CASE("bad definitions are refused, and change nothing", "[once]") {
  Definitions host;
  CHECK_THAT(refusal([&] { host.add_functions("f(x) = 1; g(x) = x*t"); }).what(),
             Contains("unknown name 't'"));
  CHECK_THAT(
      refusal([&] { host.add_functions("f(x) = sum(k for k in range(3)); g(x) = k"); }).what(),
      Contains("unknown name 'k'"));
  CHECK_THAT(
      refusal([&] { host.add_native("f", static_cast<double (*)(double)>(nullptr)); }).what(),
      Contains("neither"));
  CHECK_THAT(refusal([&] { host.add_functions("k = 3"); }).what(), Contains("only functions"));
  CHECK_THAT(refusal([&] { host.add_functions("f(x) = f(x)"); }).what(), Contains("recursion"));
  CHECK_THAT(refusal([&] { host.add_constant("a b", 1); }).what(),
             Contains("cannot name a constant"));
  CHECK_THAT(refusal([&] { host.add_native("f", NativeFunction{}); }).what(), Contains("neither"));
  CHECK(refusal([&] { host.add_native("f", {.arity = 13, .cuda_source = " "}); }).kind() ==
        ErrorKind::Limit);
  CHECK_THAT(
      refusal([&] { host.add_native("f", {.cuda_source = " ", .cuda_name = "g();h"}); }).what(),
      Contains("no name in CUDA"));
  CHECK_THAT(refusal([&] { with(host, "f(1)"); }).what(), Contains("unknown function"));
}

TEST_CASE("a native function works wherever a built-in does") {
  const Array u = make_array({7, 37}, scrambled(2));
  for (const std::string formula :
       {"mix(x, y)", "mix(x, 1)*mix(2, y) + mix(1, 2)", "mix([x, y], u)", "sum(mix(u, x) for y)",
        "v[i,j] = mix(u[i,j+1], i)", "x > 0 and mix(x, y) > 4 ? mix(y, x) : mix(mix(x, y), 1)"}) {
    CAPTURE(formula);
    const auto by_formula = "mix(a, b) = a + 3*b; " + formula;
    CHECK_SAME(with(with_mix(), formula, sheet(), {{"u", u}}),
               values(by_formula, sheet(), {{"u", u}}), 1e-14);
    CHECK_SAME(with(with_mix(), formula, sheet(), {{"u", u}},
                    {.precision = Precision::Single, .math = Math::Fast}),
               values(by_formula, sheet(), {{"u", u}}), 1e-5);
  }
  CHECK_THAT(refusal([&] { with(with_mix(), "mix(x)"); }).what(), Contains("takes 2 arguments"));
  CHECK_THAT(refusal([&] { with(with_mix(), "mix(x, 1i)"); }).what(), Contains("real arguments"));
}

TEST_CASE("native functions take from no argument to twelve") {
  Definitions host;
  host.add_native("seven", [] { return 7.0; }, "__device__ double seven() { return 7; }");
  const auto weighted = [](void*, const double* arguments) {
    double sum = 0;
    for (int i = 0; i < 12; ++i) sum += (i + 1) * arguments[i];
    return sum;
  };
  host.add_native("größe", {12,
                            weighted,
                            {},
                            fmt::format("__device__ double seven({}) {{ return {}; }}",
                                        repeated("double a@", 12, ","), repeated("@*a@", 12, "+")),
                            "seven"});
  CHECK_SAME(with(host, "seven() + größe(" + repeated("@ + y", 12, ",") + ")"),
             values("7 + (" + repeated("@*(@ + y)", 12, "+") + ")", sheet()));
}

TEST_CASE("a native function is called only where its branch is taken, and only inside the grid") {
  Definitions host;
  host.add_native(
      "root",
      [](double x) { return x > 1 && x < 1e4 ? std::sqrt(x) : throw std::domain_error("outside"); },
      "__device__ double root(double x) { if (!(x > 1 && x < 1e4)) __trap(); return sqrt(x); }");
  const std::int64_t n = backend().is_fast() ? 4001 : 21;
  const Axes axes{{"x", linspace(-3, 5, n)}, {"y", linspace(2, 3, n - 2)}};
  for (const std::string formula :
       {"root(x + 3*y)", "x > 1 ? root(x) : y", "x <= 1 or root(x) > 2",
        "(x > 1 and root(x) > y) + (a > 0 ? root(a) : 0)",
        "r = root(x*y); (x > 1 ? r : 0) + (x < 2 ? 0 : y > 2.5 ? r : -r)",
        "sum(x > 1 ? root(x) : 0 for x)"}) {
    CAPTURE(formula);
    CHECK_SAME(with(host, formula, axes, {{"a", -1}}),
               values("root(s) = sqrt(s); " + formula, axes, {{"a", -1}}), 1e-13);
  }
  if (backend().device.is_cuda()) return;
  CHECK_THROWS_AS(with(host, "root(x)*y", axes), std::domain_error);
  CHECK_THROWS_AS(with(host, "sum(root(x*y))", axes, {}, {.threads = 4}), std::domain_error);
}

TEST_CASE("a callback runs anew in each call, and a kernel keeps it alive") {
  auto calls = std::make_shared<std::atomic<int>>(0);
  const Kernel kernel =
      engine()
          .with_definitions(Definitions().add_native("tick", [calls] { return ++*calls; }))
          .compile("tick()", {}, {}, {.device = "cpu"});
  calls.reset();
  CHECK(kernel.eval().item() == 1);
  CHECK(kernel.eval().item() == 2);
}

TEST_CASE("code from the disk cache calls the callback of its own engine") {
  const TemporaryFolder folder;
  const Engine first({.cache_dir = folder / "cache"});
  const Engine second({.cache_dir = folder / "cache"});
  for (const auto& [own, weight] :
       {std::pair(&first, 3.0), std::pair(&first, 4.0), std::pair(&second, 5.0)}) {
    const Engine host = own->with_definitions(with_mix(weight));
    CHECK_SAME(flat(host.eval("mix(x, y)", sheet())), values("x + w*y", sheet(), {{"w", weight}}));
    CHECK(host.function("mix(x, 1)", {"x"})(1) == 1 + weight);
  }
  // On a GPU the source is part of the kernel, so that differs.
  CHECK(second.statistics().compiled == (backend().device.is_cuda() ? 1 : 0));
  CHECK(second.statistics().from_disk > 0);
}

TEST_CASE("a function with no form for the device is refused") {
  Definitions host;
  host.add_native("on_cpu", [](double x) { return x; });
  host.add_native("on_gpu",
                  {.arity = 1, .cuda_source = "__device__ double on_gpu(double x) { return x; }"});
  const bool is_cuda = backend().device.is_cuda();
  const std::string present = is_cuda ? "on_gpu" : "on_cpu";
  const std::string absent = is_cuda ? "on_cpu" : "on_gpu";
  const Error error = refusal(
      [&] { with(host, "1 + " + absent + "(x)", sheet(), {}, {.device = backend().device}); });
  CHECK(error.kind() == ErrorKind::Device);
  CHECK(error.span().value_or(SourceSpan{}).column == 5);
  CHECK_THAT(error.what(), Contains(absent) && Contains("CUDA source"));
  CHECK_SAME(with(host, "unused = " + absent + "(x); " + present + "(y)"), values("y", sheet()));
  const Engine own = engine().with_definitions(host);
  CHECK(refusal([&] { std::ignore = own.function("on_gpu(x)", {"x"}); }).kind() ==
        ErrorKind::Device);
  CHECK(refusal([&] { std::ignore = own.device_function("f", "on_cpu(x)", {"x"}); }).kind() ==
        ErrorKind::Device);
}

TEST_CASE("CUDA source that does not compile gives the compiler's report", "[cuda]") {
  const Error error = refusal([] {
    with(Definitions().add_native(
             "f", {.arity = 1, .cuda_source = "__device__ double f(double x) { return nope; }"}),
         "f(x)");
  });
  CHECK(error.kind() == ErrorKind::Compiler);
  CHECK_THAT(error.what(), Contains("nope"));
}
