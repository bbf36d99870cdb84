// Loops whose count differs from point to point.
#include <atomic>
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

std::string with_factorial(std::string_view formula) {
  return fmt::format("F(n) = {{ p = 1.0; k = 0; repeat n {{ k = k + 1; p = p*k }}; p }}\n{}",
                     formula);
}

}  // namespace

TEST_CASE("a count may be an axis or an element of an array") {
  const Axes axes{{"n", range(12).window(-2, 12)}, {"x", linspace(-1, 1, 37)}};
  Values powers;
  for (const double n : axes[0].axis.coordinates()) {
    for (const double x : axes[1].axis.coordinates()) {
      powers.push_back(1);
      for (int k = 0; k < n; ++k) powers.back() *= x;
    }
  }
  CHECK_SAME(values("p = 1; repeat n { p = p*x }; p", axes), powers);
  const Values factorials{120, 1, 1, 3628800, 2, 1, 24};
  for (const Array& counts :
       {on_device<std::int16_t>({5, 0, -3, 10, 2, 1, 4}), on_device<float>({5, 0, -3, 10, 2, 1, 4}),
        on_device<double>({5, -0.0, -HUGE_VAL, 10, 2, 1, 4})})
    CHECK_SAME(values(with_factorial("F(u)"), {}, {{"u", counts}}), factorials);
}

TEST_CASE("a count may be a loop's state, an index or a draw, and have a while") {
  CHECK_SAME(values("s = 0; m = x; repeat 3 { repeat m while s < 10 { s = s + 1 }; m = m + 1 }\n"
                    "t = 0; k = 0; repeat 4 { k = k + 1; repeat k { t = t + x } }\n"
                    "r = floor(9*rand()); c = 0; repeat r { c = c + 1 }; [s, t, c == r]",
                    {{"x", Values{0, 2, 7}}}),
             {3, 9, 10, 0, 20, 70, 1, 1, 1});
  CHECK_SAME(values(with_factorial("sum(1/F(j) for j in range(30))")), {std::exp(1.0)}, 1e-15);
}

TEST_CASE("a count guards the reads of its loop") {
  const Inputs inputs{{"u", on_device<double>({1, 10, 100})}};
  const char* running = "s = 0; k = 0; repeat i { s = s + u[k] + 0*u[i-1]; k = k + 1 }; s";
  CHECK_SAME(values(running, {{"i", range(4)}}, inputs), {0, 1, 11, 111});
  CHECK_THAT(complaint(running, {{"i", range(5)}}, inputs), Contains("reaches 3"));
}

TEST_CASE("a count from an array serves a loop of long reductions") {
  const Inputs inputs{{"u", make_array({1500}, scrambled(1))}, {"n", on_device<double>({2})}};
  CHECK_SAME(values("m = 0; repeat n[0] { m = m + mean(u[j] - m/2 for j) }; m", {}, inputs),
             interpreted("1.5*mean(u)", {}, inputs), 1e-13);
}

TEST_CASE("a count that is not whole fails the call, unless a choice leaves it out") {
  for (const double bad : {2.5, -0.5, std::nan(""), HUGE_VAL, 1e300}) {
    CAPTURE(bad);
    const Axes axes{{"x", Axis({3, bad, 4})}};
    CHECK_THAT(complaint(with_factorial("F(x)"), axes), Contains("count of a loop must be whole"));
    CHECK_SAME(values(with_factorial("x == 3 or x == 4 ? F(x) : -1"), axes), {6, -1, 24});
  }
  for (const char* formula : {"F(k)", "F(2.5)"})
    CHECK_THAT(complaint(with_factorial(formula), {}, {{"k", 2.5}}), Contains("must be whole"));
  CHECK_SAME(values(with_factorial("G(n) = n == floor(n) ? F(n) : -1; [G(k), G(2*k), G(0.5)]"), {},
                    {{"k", 2.5}}),
             {-1, 120, -1});
  CHECK_THAT(complaint(with_factorial("F([1, 2])")), Contains("one whole number"));
  CHECK_THAT(complaint(with_factorial("F(1i)")), Contains("one whole number"));
}

TEST_CASE("a point does not wait for a count that it leaves out") {
  const Axes axes{{"x", Axis({3, 1e15, 4})}};
  CHECK_SAME(values(with_factorial("k < 30 ? F(k) : x"), axes, {{"k", 1e15}}), {3, 1e15, 4});
  CHECK_SAME(values(with_factorial("x == 3 or x == 4 ? F(x) : -1"), axes), {6, -1, 24});
  CHECK_SAME(values(with_factorial("m = x; repeat 9 while m < 30 { m = F(m) }; m"), axes),
             {720, 1e15, 620448401733239439360000.0}, 1e-15);
}

TEST_CASE("a derivative follows the iterations that each point takes") {
  CHECK_SAME(values("p = 1; repeat n { p = p*x }; [diff(p, x), diff(p, x, 2)]",
                    {{"n", range(4)}, {"x", Values{2}}}),
             {0, 1, 4, 12, 0, 0, 2, 12});
}

TEST_CASE("a native function is called only within each point's count") {
  static std::atomic<int> calls;
  const Engine own = engine().with_definitions(Definitions().add_native(
      "half", {.arity = 1,
               .callback = [](void*, const double* x) { return ++calls, x[0] / 2; },
               .cuda_source = "__device__ double half_of(double x) { return x/2; }",
               .cuda_name = "half_of"}));
  calls = 0;
  CHECK_SAME(flat(own.eval("v = 8; repeat n { v = half(v) }; v", {{"n", range(4)}})), {8, 4, 2, 1});
  CHECK(calls == (backend().device.is_cuda() ? 0 : 6));
}

TEST_CASE("a point's long count can be stopped on the CPU") {
  CHECK(refusal([&] {
          eval(with_factorial("F(x)"), {{"x", Values{1, 1e15}}}, {},
               {.device = "cpu", .should_stop = [] { return true; }});
        }).kind() == ErrorKind::Cancelled);
}
