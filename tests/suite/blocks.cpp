// Functions whose body is a block.
#include <cmath>
#include <tuple>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr std::string_view kHermiteBlock = R"(
H(n, x) = {
  a = 0; b = 1; k = 0
  repeat n { t = 2*x*b - 2*k*a; a = b; b = t; k = k + 1 }
  b
}
)";

Axes block_points() { return {{"x", Axis({1, 2, 3})}}; }

Values with_hermite(std::string_view formula, const Inputs& inputs = {}) {
  return values(fmt::format("{}{}", kHermiteBlock, formula), block_points(), inputs);
}

}  // namespace

TEST_CASE("a block has locals and loops, and its last expression is its value") {
  CHECK_SAME(with_hermite("[H(0, x), H(3, x), H(m, x)]", {{"m", 2}}),
             {1, 1, 1, -4, 40, 180, 2, 14, 34});
  CHECK_SAME(with_hermite("H(2, [x, 1i])"), {2, 0, 14, 0, 34, 0, -6, 0, -6, 0, -6, 0});
  // These all come to one kernel.
  for (const char* formula :
       {"f(s) = { 2*s + 1 }; f(x)", "f(s) = { s = 2*s; s + 1; }, f(x)",
        "f(x); f(s) =\n{\n  a = k*s,\n  a + 1\n}\nk = 2", "f() = { x = 2*x; x + 1 }\nf()",
        "k = 1; f(s) = { k = 2*k; k*s }; f(x) + k", "f(s) = { e = 2; x = s; e*x }; r = f(x) + 1",
        "g(a) = { b = 2*a; b }; f(b) = { a = g(b); a + 1 }; f(x)",
        "r = f(x); f(s) = { r = 2*s; r + 1 }"}) {
    CAPTURE(formula);
    CHECK_SAME(values(formula, block_points()), {3, 5, 7});
  }
}

TEST_CASE("a block's locals are its own") {
  CHECK(engine().inputs_of(fmt::format("{}H(2, y)*a", kHermiteBlock)) ==
        std::vector<std::string>{"y", "a"});
  // The outer t is no state of the loop, which would make it a cycle and a vector.
  CHECK_SAME(with_hermite("t = [H(1, x), a]; t", {{"a", 7}}), {2, 4, 6, 7, 7, 7});
  CHECK_SAME(values("f(s) = { i = 2; v = i*s; v }; v[i] = f(u[i])", {},
                    {{"u", on_device<double>({1, 2})}}),
             {2, 4});
  CHECK_THAT(complaint("f(s) = { a = s; a }; f(1) + a"), Contains("known only in there"));
  CHECK_THAT(complaint("f(s) = { a = s; a }"), Contains("has no result"));
  CHECK_THAT(complaint("f(s) = { a = s; a }; f(1)", {}, {}, {.results = {"a"}}),
             Contains("no such local"));
}

TEST_CASE("a function with a loop may be called in a loop, a count, a condition or a reduction") {
  const std::string power = "p(b, n) = { r = 1; repeat n { r = r*b }; r }\n";
  CHECK_SAME(values(power + "q(b) = { repeat 2 { b = p(b, 2) }; b }; c = p(x, 2); r = x\n"
                            "repeat p(2, 2) while p(r, 2) < 100 { r = q(r) + p(x, 2) }\n"
                            "[r, c, sum(p(x, j) for j in range(20))]",
                    block_points()),
             {17, 20, 90, 1, 4, 9, 20, 1048575, 1743392200});
  CHECK_SAME(values("f(s) = { t = s*j; sum(t for j in range(4)) }; f(x)", block_points()),
             {6, 12, 18});
}

TEST_CASE("equal calls of a block count once") {
  std::string chain = "f0(s) = { repeat 2 { s = s + 1 }; s }\n";
  for (int k = 1; k <= 60; ++k)
    chain += fmt::format("f{}(s) = {{ a = f{}(s); b = f{}(s); (a + b)/2 }}\n", k, k - 1, k - 1);
  CHECK_SAME(values(chain + "f60(x)", block_points()), {3, 4, 5});
}

TEST_CASE("derivatives pass through blocks, and are taken inside them") {
  // The block's own a is not an earlier value of this one.
  CHECK_SAME(with_hermite("a = x; [diff(H(3, x), x), diff(a*H(2, x), a), diff(H(4, x), x, 2)]"),
             {12, 84, 204, 2, 14, 34, 96, 672, 1632}, 1e-15);
  CHECK_SAME(values("root(c) = { z = c; repeat 9 { f = z^2 - c; z = z - f/diff(f, z) }; z }\n"
                    "root(root(x^4))",
                    block_points()),
             {1, 2, 3}, 1e-12);
  CHECK_THAT(complaint("f(s) = { g = s^2; s = s + 1; diff(g, s) }; f(x)", block_points()),
             Contains("earlier 's'"));
}

TEST_CASE("a block draws as the same statements do outside") {
  const auto drawn = [](const char* formula) {
    return values(formula, block_points(), {}, {.seed = 3});
  };
  CHECK_SAME(drawn("f() = { r = rand(); repeat 2 { r = r + rand() }; r }\n"
                   "g(p) = { r = rand(); p + r }; h() = { a = 2; a*rand() }\n"
                   "s = 0; repeat 2 { s = s + f() - f() }; g([s, 1]) + h()"),
             drawn("s = 0; repeat 2 { a = rand(); repeat 2 { a = a + rand() }\n"
                   "b = rand(); repeat 2 { b = b + rand() }; s = s + a - b }\n"
                   "r = rand(); [s, 1] + r + 2*rand()"));
}

TEST_CASE("a host's functions may have blocks") {
  Definitions host;
  host.add_functions(kHermiteBlock);
  host.add_functions(R"(
    twice(s) = { repeat 2 { s = H(1, s) }; s }
    series(s) = { t = H(j, s); sum(t for j in range(3)) })");
  const Engine own = engine().with_definitions(host);
  CHECK_SAME(flat(own.eval("b = x; repeat 2 { b = twice(b) }; [b, series(x), diff(H(2, x), x)]",
                           block_points())),
             {16, 32, 48, 5, 19, 41, 8, 16, 24});
  CHECK_THAT(refusal([&] { own.eval("a(1)"); }).what(), Contains("unknown function"));
  CHECK_THAT(refusal([&] { own.eval("H(1i, 1)"); }).what(), Contains("in the function H"));
  for (const char* text : {"f(s) = { a = q; a }", "f(s) = { a = q; a }; g(s) = sum(s for q)"})
    CHECK_THAT(refusal([&] { host.add_functions(text); }).what(), Contains("unknown name 'q'"));
}

TEST_CASE("a block that has no clear meaning is refused", "[once]") {
  const auto [formula, cause] = GENERATE(table<std::string, std::string>({
      {"f(s) = {", "never closed"},
      {"f(s) = { a = s; a", "never closed"},
      {"f(s) = { repeat 2 { s = 1", "never closed"},
      {"f(s) = { ; }; f(1)", "block is empty"},
      {"f(s) = { a = s }; f(1)", "as in { ...; a }"},
      {"f(s) = { repeat 2 { s = 2*s } }; f(1)", "as in { ...; s }"},
      {"f(s) = { s; 2*s }; f(1)", "one value"},
      {"f(s) = { s\n a = 1\n a }; f(1)", "one value"},
      {"f(s) = { s, 2*s }; f(1)", "write [a, b]"},
      {"f(s) = { g(t) = t; g(s) }; f(1)", "inside another"},
      {"f(s) = { g(t) = { t }; g(s) }; f(1)", "inside another"},
      {"f(s) = { v[i] = s; 1 }; f(1)", "cannot assign to an array"},
      {"f(s) = { repeat 2 { s }; s }; f(1)", "only redefines locals"},
      {"a = 1; repeat 2 { f(s) = { s }; a = 2 }", "only redefines locals"},
      {"a = { 1 }", "body of a function"},
      {"f(s) = { { s } }; f(1)", "body of a function"},
      {"f(s) { s }", "'=' before its block"},
      {"f(s) = { s } + 1", "whole body"},
      {"f(s) = { s } }", "closes no bracket"},
      {"f(s) = { a = f(s); a }; f(1)", "recursion is not allowed: f -> f"},
      {"f(s) = { a = g(s); a }; g(s) = { f(s) }; f(1)", "f -> g -> f"},
      {"f(s) = { a = b; b = s; a }; f(1)", "before this block defines it"},
      {"t = 1; f(s) = { repeat 2 { t = t + s }; t }; f(1)", "only inside a loop"},
      {"s = 1; f(n) = { repeat n { s = 2*s }; s }; f(2)", "write s = s"},
      {"f(s) = { j = s; 2j }; f(1)", "2j"},
      {"f(s) = { a = s; a }; f(1, 2)", "f(s)"},
      {"t = 0; f(s) = { a = t; a + s }; repeat 2 { t = f(1) }", "make t a parameter"},
      {"f(s) = { a = s; sum(a for j in range(2)) }; sum(f(j) for j in range(3))", "Rename one"},
      {"f(s) = { " + repeated("repeat 1 {", 9) + "s = 1" + repeated("}", 9) + "; s }; a = 1; " +
           repeated("repeat 1 {", 8) + "a = f(a)" + repeated("}", 8),
       "limit is 16"},
  }));
  CAPTURE(formula);
  CHECK_THAT(complaint(formula), Contains(cause));
}
