// What texts mean, beyond cases/formulas.jsonl.
#include <numbers>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

Values at_three(std::string_view formula) { return values(formula, {{"x", Values{3}}}); }

}  // namespace

TEST_CASE("operators bind as the language says") {
  CHECK(at_three("[-x^2, 2^-x, 2^x^2, 1 - x - 1, 12/x/2, 7.0 // 2 * x, -x % 2, 2e-1*x*5, 2x^2]") ==
        Values{-9, 0.125, 512, -3, 2, 9, 1, 0.2 * 3 * 5, 18});
  CHECK(at_three("[1 or 0 and 0*x, not x < 1, !x + 1, 0 ? 1 : x ? 2 : 4, 2 < x <= 3, x > 1 | 0]") ==
        Values{1, 1, 1, 2, 1, 1});
  CHECK(at_three("[x ≤ 3, x ≠ 3, 2·x³, x ./ 2, math.fabs(-x), np.clip(x, 0, 1), true + x]") ==
        Values{1, 0, 54, 1.5, 3, 1, 4});
}

TEST_CASE("the branch not taken has no effect") {
  CHECK(at_three("[x > 0 ? 1 : nan, ifelse(x < 0, 1/0, 2), x > 0 or nan, x < 0 and nan]") ==
        Values{1, 2, 1, 0});
}

TEST_CASE("a name means its nearest definition") {
  CHECK(at_three("a = 1; b = a + x; a = 10; a + b") == Values{14});
  CHECK(at_three("k*d; d = x - 1; k = 4") == Values{8});
  CHECK(at_three("a = 2, b = a*x") == Values{6});
  CHECK(at_three("f(x) = 2x; f(5) + x") == Values{13});
  CHECK(at_three("a = 1; f(s) = s + a; a = 5; f(x)") == Values{4});
  CHECK(at_three("sin(s) = s; e = 2; sin = 4; sin(x)*e*sin") == Values{24});
}

TEST_CASE("statements go on across line breaks where that is plain") {
  CHECK(at_three("a = (x\n- 1)\nb = a *\n2\nb\n/ 8") == Values{0.5});
  CHECK(at_three("a = x\n  + 1\na") == Values{4});
  CHECK(at_three("a = 2;\n-x*a") == Values{-6});
}

TEST_CASE("vectors act by component") {
  CHECK(at_three("v = [1, 2, x]; 2v + [x, 0, 1] - abs(-v)") == Values{4, 2, 4});
  CHECK(at_three("v = [1, 2, x]; sum(v); prod(v); min(v); max(v); mean(v); any(v); all(v - 1); "
                 "dot(v, v); v[2]") == Values{6, 6, 1, 3, 2, 1, 0, 14, 3});
  CHECK(at_three("norm([x, 4]*2^1000)/2^1000; norm([x, 4]/2^1000)*2^1000") == Values{5, 5});
  CHECK(eval("[x]", {{"x", range(2)}}).shape() == Shape{1, 2});
}

TEST_CASE("inputs given hide constants, and unused ones are ignored") {
  CHECK(values("e*x", {{"x", Values{3}}}, {{"e", 2}, {"unused", 1}}) == Values{6});
  const Kernel plain = engine().compile("e*c + b");
  CHECK(plain.inputs() == std::vector<std::string>{"c", "b"});
  CHECK(plain.eval({{"c", 3}, {"b", 1}, {"e", 2}}).item() == 7);
  CHECK(plain.eval({{"c", 1}, {"b", 0}}).item() == std::numbers::e);
  CHECK(flat(plain.eval({{"c", 3}, {"b", 1}, {"e", on_device(Values{1, 2})}})) == Values{4, 7});
  CHECK(engine().compile("diff(PI^2, PI)").eval({{"PI", 3}}).item() == 6);
  CHECK(engine().compile("Inf[1] + len(Inf)").eval({{"Inf", on_device(Values{1, 5})}}).item() == 7);
  CHECK(engine().compile("e*c", {}, {"e"}).eval({{"c", 4}, {"e", 2}}).item() == 8);
}

TEST_CASE("a user's names never reach generated code", "[once]") {
  const Axes axes{{"axisname", range(9)}};
  for (const Listing listing : {Listing::Cuda, Listing::Llvm}) {
    const std::string code = engine().show(
        listing, "localname = inputname*axisname # commentname\nsin(localname)", axes);
    for (const char* name : {"axisname", "localname", "inputname", "commentname"}) {
      CHECK_THAT(code, !Contains(name));
    }
  }
}

TEST_CASE("large formulas run") {
  const Axes axes{{"x", linspace(0, 1, 5)}, {"y", linspace(1, 2, 19)}};
  SECTION("a sum of many terms") {
    const int terms = backend().device.is_cuda() ? 1500 : 20000;
    const std::string formula = "s = x*y; " + repeated("s*@", terms, "+");
    CHECK_SAME(values(formula, axes), interpreted(formula, axes));
  }
  SECTION("many calls, of each axis and of both") {
    const std::string formula = repeated("sin(@*x)*cos(@*y) + exp(-@*x*y)", 60, "+");
    CHECK_SAME(values(formula, axes), interpreted(formula, axes), 1e-13);
  }
  SECTION("more scalars than a GPU kernel's parameters hold") {
    Inputs inputs;
    for (int i = 1; i <= 600; ++i) inputs.emplace_back("c" + std::to_string(i), 1.0 / i);
    const std::string formula = repeated("c@*x*y", 600, "+");
    CHECK_SAME(values(formula, axes, inputs), interpreted(formula, axes, inputs));
  }
  SECTION("many components") {
    const std::string formula = repeated("x + @*y", 70, ";");
    const Options options{.components = GENERATE(Components::First, Components::Last)};
    CHECK_SAME(values(formula, axes, {}, options), interpreted(formula, axes, {}, options));
  }
}
