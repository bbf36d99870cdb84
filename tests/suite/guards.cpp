// A host's function is never called for a choice or a loop that does not take it.
#include <atomic>
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

std::atomic<int> root_calls;

/// Its function `root` fails unless the argument is above 1.
const Engine& picky() {
  static const Engine own = engine().with_definitions(Definitions().add_native(
      "root",
      [](double x) {
        return ++root_calls, x > 1 ? std::sqrt(x) : throw std::domain_error("outside");
      },
      "__device__ double root(double x) { if (!(x > 1)) __trap(); return sqrt(x); }"));
  return own;
}

const Axes& guarded_axes() {
  static const Axes axes{{"x", linspace(-3, 5, 17)}, {"y", linspace(2, 3, 19)}};
  return axes;
}

void check_guarded(const std::string& formula, const Axes& axes = guarded_axes(),
                   const Options& options = {}) {
  CAPTURE(formula);
  Values positive(20);
  Values mixed(20);
  for (std::size_t j = 0; j < 20; ++j) mixed[j] = (positive[j] = 2.0 + static_cast<double>(j)) - 9;
  const Inputs all{{"a", -1.0}, {"none", 0}, {"p", on_device(positive)}, {"u", on_device(mixed)}};
  Inputs inputs;
  for (const std::string& name : picky().inputs_of(formula, axes))
    inputs.push_back(*std::ranges::find(all, name, &Input::name));
  CHECK_SAME(flat(picky().eval(formula, axes, inputs, options)),
             interpreted("root(s) = sqrt(s); " + formula, axes, inputs), 1e-13);
}

}  // namespace

TEST_CASE("a derivative at a tie calls no native function behind a reduction or a subscript") {
  const Inputs inputs{{"k", 0.0}, {"u", on_device(Values{4, -1, 9})}};
  for (const char* formula : {"diff(k > 0 ? k*sum(root(u[j]) for j) : 0, k)",
                              "diff(k > 0 ? k*sum(root(u[1]*j) for j in range(40)) : 0, k)",
                              "diff(k > 0 ? k*u[floor(root(u[1]))] : 0, k)"}) {
    CAPTURE(formula);
    CHECK(std::isnan(flat(picky().eval(formula, {}, inputs)).at(0)));
  }
}

TEST_CASE("a long reduction calls a native function only where a point takes it") {
  for (const char* formula :
       {"a > 0 ? sum(root(a*n) for n in range(40)) : y",
        "x > 1 ? sum(root(x + n) for n in range(40)) : 0",
        "x > 9 ? max(root(u[j]) for j) : x > 4 ? mean(root(p[j])*complex(1, 2) for j) : 0",
        "x > 1 and y > 2.5 ? sum(root(x*y) for y) : 1",
        "all(u[j] > 1 for j) ? sum(root(u[j]) for j) : max(root(p[j]) for j)",
        "s = sum(root(x + n) for n in range(40)); (x > 2 ? s : 0) + (x > 1 and s > 170 ? s : 1)",
        "sum(x > 1 ? sum(sum(root(x*y + n) for n in range(20)) for y) : 0 for x)",
        "x > 1 ? p[argmin(root(x + p[j]) for j)] : 0"})
    check_guarded(formula);
  check_guarded("v[i] = u[i] > 1 ? sum(root(u[i] + p[j]) for j) : 0", {});
  check_guarded("x > 1 ? sum(root(x)*exp(-y - n) for y, n in range(20)) : 0", guarded_axes(),
                {.math = Math::Fast});
  if (backend().device.is_cuda()) return;
  root_calls = 0;
  check_guarded("x > 4 ? sum(root(p[j]) for j) : 0");
  CHECK(root_calls == 20);
  CHECK_THROWS_AS(picky().eval("x > 4 ? sum(root(y - 1) for y) : 0", guarded_axes()),
                  std::domain_error);
}

TEST_CASE(
    "a loop calls a native function that ignores its state only where an iteration takes it") {
  for (const char* formula :
       {"v = y; repeat none { v = v + root(a) }; v",
        "v = y; repeat none while v > root(a) { v = v - 1 }; v",
        "v = x; repeat 9 while v > 1 { v = v - root(x) }; v",
        "v = x; repeat 9 while v > 1 and root(x) < v { v = v - 0.25 }; v",
        "v = y; repeat 3 { v = a > 0 ? v*root(a) : v + 1 }; v",
        "v = x; repeat 4 { v = v > 4 ? v - root(x) : v < -9 ? root(a) : v + 0.75 }; v",
        "v = x; repeat 3 { repeat 2 while v > 4 { v = v - root(x) }; v = v + 1 }; v",
        "v = x; repeat 3 while v > 1 { v = v - sum(root(x*y) for y)/99 }; v",
        "v = x; repeat 3 { v = v > 3 ? v - sum(root(x + n) for n in range(20))/99 : v + 1 }; v",
        "v = x; repeat 2 { v = sum(v > 1 + n ? v*root(x)/20 : -1 for n in range(20)) }; v",
        "v = x; repeat 3 { v = v > 9 ? sum(root(-y) for x, y) : v > 6 ? max(root(y)) : v + 1 }; v",
        "s = sum(root(y) for y); v = x; repeat 3 { v = v > 3 ? v/s : v + 1 }; v",
        "v = x; k = 0; repeat 3 while v < mean(root(y) for y) { v = v + p[k]; k = k + 1 }; v"})
    check_guarded(formula);
  if (backend().device.is_cuda()) return;
  const Function f = picky().function("v = x; repeat 99 { v = v > 1 ? v + root(x) : v }; v", {"x"});
  root_calls = 0;
  CHECK(f(0) == 0);
  CHECK(f(4) == 202);
  CHECK(root_calls <= 2);
}

TEST_CASE("a reduction that only some slabs take is computed for those") {
  // The totals of the plain sum pass 16 MB, and the other reads what the statement overwrites.
  const std::int64_t n = backend().is_fast() ? 2'200'000 : 99;
  const Array u = eval("x + 2.0", {{"x", range(n)}});
  picky().eval(
      "u[i] = sum(u[i] + k for k in range(17))*0 + (u[i] > n ? max(root(u[j]) for j in range(23)) "
      ": 0)",
      {}, {{"u", u}, {"n", n}}, {.out = u.view()});
  CHECK_SAME(values("[u[0], u[n - 1]]", {}, {{"u", u}, {"n", n}}), {0, std::sqrt(24.0)});
}

TEST_CASE("a split call finds first whether any block takes a reduction") {
  const Split split = picky().split("x > 9 ? sum(root(-y) for y) : x", guarded_axes());
  REQUIRE(split.stages().size() == 3);
  const Array is_taken = split.run(0, {{0, 17}}, {});
  const Array total = split.run(1, {{0, 19}}, {is_taken.view()});
  CHECK_SAME(flat(split.run(2, {{0, 2}}, {total.view()})), {-3, -2.5});
}
