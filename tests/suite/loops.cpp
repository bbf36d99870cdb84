// repeat.
#include <atomic>
#include <complex>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr std::string_view kMandelbrot = R"(
z = 0i; n = 0
repeat most while abs2(z) < 4 { z = z^2 + complex(x, y); n = n + 1 }
[n, real(z)])";

Axes three_points() { return {{"x", Axis({1, 2, 9})}}; }

}  // namespace

TEST_CASE("the Mandelbrot set has the bits of a plain loop, for any count") {
  const Axes plane{{"x", linspace(-2, 0.6, 23)}, {"y", linspace(-1.2, 1.2, 71)}};
  const Engine own({.disk_cache_bytes = 0});
  const Kernel kernel = own.compile(kMandelbrot, plane, {}, {.components = Components::Last});
  for (const int most : {-3, 0, 1, 2, 200}) {
    Values expected;
    for (const double x : plane[0].axis.coordinates()) {
      for (const double y : plane[1].axis.coordinates()) {
        std::complex<double> z;
        int n = 0;
        for (; n < most && z.real() * z.real() + z.imag() * z.imag() < 4; ++n)
          z = z * z + std::complex(x, y);
        expected.insert(expected.end(), {static_cast<double>(n), z.real()});
      }
    }
    CHECK_SAME(flat(kernel.eval({{"most", most}})), expected);
  }
  CHECK(own.statistics().compiled <= 1);
}

TEST_CASE("a loop stops once its points are done, whatever lies beside them") {
  for (const std::int64_t n : {1, 3, 37}) {
    const Array u =
        make_array({n}, [](const Point& p) { return -1.0 - static_cast<double>(p[0]); });
    // At any other value of u, it would not end.
    CHECK_SAME(values("v = u; n = 0; repeat 1e15 while v != 0 { v = v + 1; n = n + 1 }; n + u", {},
                      {{"u", u}}),
               Values(static_cast<std::size_t>(n)));
  }
}

TEST_CASE("a loop's statements act in order, on the locals that it redefines") {
  const auto at_points = [](const char* formula) { return values(formula, three_points()); };
  CHECK_SAME(at_points("a = x; b = 1; repeat 3 { t = a; a = b; b = t + b }; b"), {5, 7, 21});
  CHECK_SAME(at_points("a = x; b = 0; repeat 3 { t = a; a = b; b = t }; [a, b]"),
             {0, 0, 0, 1, 2, 9});
  CHECK_SAME(at_points("s = 0\nrepeat 2\n  while s < 9\n{\n  s = s + k,\n  s = 2*s\n}\nk = x\ns"),
             {6, 12, 18});
  CHECK_SAME(at_points("s = x; repeat 2 { s = s*s }"), {1, 16, 6561});
  CHECK_SAME(at_points("s = x; repeat 2 { s = s + 1 }; a = s; repeat 3 { s = 2*s }; s - a"),
             {21, 28, 77});
  CHECK_SAME(
      at_points("s = 0; repeat 3 { m = 0; repeat 9 while m < x { m = m + 1; s = s + m } }; s"),
      {3, 9, 135});
  CHECK_SAME(at_points("s = 0; f(t) = t + x; repeat 4 { s = f(s) }; x > 1 ? s : -1"), {-1, 8, 36});
  CHECK_SAME(values("s = 1; repeat 10 { s = 2*s }; s"), {1024});
  CHECK_SAME(values("repeat 2 { u = u*u }", {}, {{"u", on_device<double>({2, 3})}}), {16, 81});
  const Results both = engine().eval_all("a = x; b = 0; repeat 2 { b = b + a; a = a + 1 }",
                                         three_points(), {}, {.results = {"a", "b"}});
  CHECK_SAME(flat(both["a"]), {3, 4, 11});
  CHECK_SAME(flat(both["b"]), {3, 5, 19});
}

TEST_CASE("the state takes the widest type that it is given") {
  CHECK_SAME(values("a = 1; b = 1; repeat 2 { a = b; b = b*1i }; a"), {0, 1});
  CHECK_SAME(values("v = 0; repeat 2 { v = v + [1, x] }; v", three_points()), {2, 2, 2, 2, 4, 18});
  CHECK_SAME(
      values("ok = true; s = x; repeat 9 while ok { s = s + 1; ok = s < 4 }; s", three_points()),
      {4, 4, 10});
  CHECK_SAME(values("p = 1; repeat 30 { p = p*10 }; p"), {1e30}, 1e-15);
  const Axes whole{{"i", range(3)}};
  CHECK_SAME(
      values("h = 0; repeat 40 { h = h*3 + i }; h % 1000", whole, {}, {.overflow = Overflow::Wrap}),
      {0, 400, 184});
  CHECK_SAME(values("h = i; repeat 2 { h = h/2 }; h", whole), {0, 0.25, 0.5});
  const std::string formula =
      "s = 0; n = 0; repeat 20 while s < 30 { n = n + 0.1; s = s + x*n }; s + n";
  CHECK_SAME(values(formula, three_points(), {}, {.precision = Precision::Single}),
             interpreted(formula, three_points(), {}, {.precision = Precision::Single}));
}

TEST_CASE("a loop reads arrays, and its subscripts are checked") {
  const Inputs inputs{{"next", on_device<std::int32_t>({2, 0, 3, -1, 7})},
                      {"w", on_device<double>({1, 10, 100, 1000, 5})}};
  const std::string walk = "k = i; s = 0; repeat 9 while k >= 0 { s = s + w[k]; k = next[k] }; s";
  CHECK_SAME(values(walk, {{"i", range(4)}}, inputs), {1101, 1111, 1100, 1000});
  CHECK_THAT(complaint(walk, {{"i", range(5)}}, inputs), Contains("reaches 7"));
  CHECK_THAT(complaint("k = 0; repeat 9 while w[k] > 0 { k = k + 1 }; k", {}, inputs),
             Contains("reaches 5"));
  CHECK_SAME(values("s = 0; repeat 1 while i > 0 { s = w[i-1] }; v[i] = s", {}, inputs),
             {0, 1, 10, 100, 1000});
  CHECK_SAME(values("k = 0; repeat 5 while w[k] > 0 { k = k + 1 }; k", {}, inputs), {5});
  CHECK_SAME(values("s = 0; repeat 2 { s = s + w[i+1] }; v[i] = s", {}, inputs),
             {20, 200, 2000, 10});
  CHECK_SAME(
      values("s = 0; repeat 2 while 0 <= next[i] < 5 { s = s + w[next[i]] }; v[i] = s", {}, inputs),
      {200, 2, 2000, 0, 0});
}

TEST_CASE("loops and reductions stand in each other") {
  const Axes axes{{"x", linspace(0.1, 2, 37)}};
  for (const std::int64_t n : {3, 40}) {
    const Inputs inputs{{"c", make_array({n}, scrambled(1))},
                        {"m", make_array({n, n}, scrambled(2))}};
    for (const char* step :
         {"s = s/2 + mean(sin(s*c[j]) for j)", "s = max(c[j] - abs(s - j) for j)/9",
          "s = x + argmin(abs(m[j,k] - s) for j, k)[1]/50",
          "s = mean(c[j]*mean(m[j,k] for k)*cos(s) for j) + mean(c[j] for j)",
          "s = abs(prod(1 + s*1i/(j + 9) for j in range(2, 20)))/9"}) {
      CAPTURE(n, step);
      CHECK_SAME(values(fmt::format("s = x; repeat 2 {{ {} }}; s", step), axes, inputs),
                 interpreted(fmt::format("s = x; {0}; {0}; s", step), axes, inputs), 1e-12);
    }
    CHECK_SAME(
        values("s = x; repeat 2 { s = cos(s)*c[j] }; sum(s for j)/mean(sum(s*s for j))", axes,
               inputs),
        interpreted("s = cos(cos(x)*c[j])*c[j]; sum(s for j)/mean(sum(s*s for j))", axes, inputs),
        1e-12);
  }
  CHECK_SAME(
      values("s = x; repeat 1 { s = sum(s/10 for j in range(100000)) }; s", {{"x", Values{1}}}),
      {10000});
}

TEST_CASE("a loop calls a native function only for the iterations that it takes") {
  static std::atomic<int> calls;
  const Engine own = engine().with_definitions(Definitions().add_native(
      "half", {.arity = 1,
               .callback = [](void*, const double* x) { return ++calls, x[0] / 2; },
               .cuda_source = "__device__ double half_of(double x) { return x/2; }",
               .cuda_name = "half_of"}));
  calls = 0;
  CHECK_SAME(flat(own.eval("v = x; repeat 99 while v > 1 { v = half(v) }; x == 2 ? 7 : v",
                           three_points())),
             {1, 7, 0.5625});
  CHECK(calls == (backend().device.is_cuda() ? 0 : 4));
  CHECK_THAT(refusal([&] { own.eval("diff(half(x), x)", three_points()); }).what(),
             Contains("through half"));
}

TEST_CASE("a loop without end can be stopped on the CPU") {
  for (const char* formula :
       {"s = x; repeat 1e15 { s = s + 1 }; s", "s = 0; repeat 1e15 { s = s + 1 }; s",
        "s = x; repeat 999 { repeat 999 { repeat 999 { repeat 999 { s = s + 1 } } } }; sum(s)"}) {
    CHECK(refusal([&] {
            eval(formula, {{"x", linspace(0, 1, 999)}}, {},
                 {.device = "cpu", .should_stop = [] { return true; }});
          }).kind() == ErrorKind::Cancelled);
  }
}

TEST_CASE("in single precision, state that reads no axis stays double") {
  for (const char* formula :
       {"t = 1e8; s = x; repeat 100 { t = t + 1; s = s + 1 }; [t - 1e8, s]",
        "t = 1e8; s = x; repeat 20 { repeat 5 { t = t + 1; s = s + 1 } }; [t - 1e8, s]"}) {
    CHECK(values(formula, three_points(), {}, {.precision = Precision::Single}) ==
          Values{100, 100, 100, 101, 102, 109});
  }
}

TEST_CASE("a loop that has no clear meaning is refused") {
  const auto why = [](const std::string& formula) {
    return complaint(formula, three_points(), {{"k", 2.5}, {"u", on_device<double>({1, 2})}});
  };
  CHECK_THAT(why("s = 0; repeat while s < 1 { s = s + 1 }"), Contains("most iterations"));
  CHECK_THAT(why("s = 0; repeat x/2 { s = s + 1 }"), Contains("count of a loop"));
  CHECK_THAT(why("s = 0; repeat 2.5 { s = s + 1 }"), Contains("count of a loop"));
  CHECK_THAT(why("s = 0; repeat k { s = s + 1 }"), Contains("must be whole"));
  CHECK_THAT(why("s = 0; repeat 2 { s = s + 1"), Contains("never closed"));
  CHECK_THAT(why("s = 0; repeat 2; s"), Contains("body of a loop"));
  CHECK_THAT(why("s = 0; while s < 2 { s = 1 }"), Contains("most iterations"));
  CHECK_THAT(why("repeat 2 {}; 1"), Contains("empty"));
  CHECK_THAT(why("1 }"), Contains("closes no bracket"));
  for (const char* formula :
       {"repeat 2 { s = s + 1 }; 1", "repeat 2 { t = x }; t", "repeat 2 { t = x }",
        "a = t; repeat 2 { t = x }; a", "s = 0; repeat 2 { s = t; t = 1 }; s"})
    CHECK_THAT(why(formula), Contains("only inside a loop"));
  CHECK_THAT(why("s = 0; repeat 2 { s = s + t }; t = s; t"), Contains("cycle"));
  CHECK_THAT(why("repeat 2 { x = 1 }; x"), Contains("an axis"));
  CHECK_THAT(why("s = 0; repeat 2 { s }"), Contains("only redefines locals"));
  CHECK_THAT(why("s = x; repeat 2 while [s, s] { s = 1 }"), Contains("not a vector"));
  CHECK_THAT(why("s = x; repeat 2 { s = s/sum(s) }"), Contains("each point on its own"));
  CHECK_THAT(why("s = u[j]; repeat 2 { s = sum(s*u[j] for j) }; sum(s for j)"),
             Contains("for each 'j'"));
  CHECK_THAT(why("t = 0; f(s) = s + t; repeat 2 { t = f(1) }"), Contains("make t a parameter"));
  CHECK_THAT(why("v = [3, 4]; repeat 2 { v = norm(v) }"), Contains("as a scalar"));
  for (const char* formula : {"s = 3; repeat 1 { s = norm(s)*[1, 2] }",
                              "s = 3; repeat 1 while norm(s) < 4 { s = s*[1, 2] }",
                              "s = 3; repeat 1 { t = 0; repeat 1 { t = norm(s) }; s = t*[1, 2] }"})
    CHECK_THAT(why(formula), Contains("start it as a vector"));
  CHECK_THAT(complaint("s = 3; repeat 1 { s = sum(s)*[1, 2] }"), Contains("start it as a vector"));
  CHECK_THAT(why("s = 0; repeat 3 s = s + 1"), Contains("body of a loop"));
  CHECK_THAT(why("s = 0; repeat 3 while s < 2: s = s + 1"), Contains("body of a loop"));
  CHECK_THAT(why("s = 0; repeat inf { s = s + 1 }"), Contains("2^53"));
  CHECK_THAT(why("v = [1, 2]; repeat 2 { v = [1, 2, 3] }"), Contains("lengths"));
  CHECK_THAT(why("s = 0; " + repeated("repeat 1 {", 17) + "s = 1" + repeated("}", 17)),
             Contains("limit is 16"));
}
