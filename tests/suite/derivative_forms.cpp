// diff by a vector of variables, and to an order.
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

TEST_CASE("diff by a vector is the vector of derivatives") {
  const Axes axes{{"x", Axis({1, 2})}};
  const Inputs inputs{{"a", 3}, {"e", 5}};
  for (const char* formula :
       {"diff(a*x^2 + e*x, [a, e, x])", "p = [a, e, x]; diff(p[0]*p[2]^2 + p[1]*p[2], p)",
        "g(u, v, w) = diff(u*w^2 + v*w, [u, v, w]); g(a, e, x)"})
    CHECK_SAME(values(formula, axes, inputs), {1, 4, 1, 2, 11, 17});
  CHECK_SAME(values("diff(a^2*x^3, [a, x], 2)", axes, inputs), {2, 16, 54, 108});
  CHECK(engine().inputs_of("diff(e^2, [e, a])") == std::vector<std::string>{"e", "a"});
}

TEST_CASE("diff to an order is diff so many times") {
  const Axes axes{{"x", Axis({-1, 0, 0.5})}};
  const std::string f = "f = exp(-abs(x)^2); n = 2; ";
  CHECK_SAME(
      values(f + "[diff(f, x, 0), diff(f, x, 1), diff(f, x, n), diff(f, x, n + 1)]", axes),
      values(f + "[f, diff(f, x), diff(diff(f, x), x), diff(diff(diff(f, x), x), x)]", axes));
  CHECK_SAME(values("diff([x^5, x^4], x, 4)", axes), {-120, 0, 60, 24, 24, 24}, 1e-15);
}

TEST_CASE("diff refuses other orders and variables", "[once]") {
  const auto why = [](const char* formula) {
    return complaint(formula, {{"x", Axis({1, 2})}}, {{"k", 2}});
  };
  for (const char* formula : {"diff(x, x, -1)", "diff(x, x, 1.5)", "diff(x, x, k)", "diff(x, k, x)",
                              "diff(x, x, inf)", "diff(x, x, nan)", "diff(x, x, [1, 2])"})
    CHECK_THAT(why(formula), Contains("the order, a constant whole number"));
  for (const char* formula : {"diff(x, [x, 2*k])", "diff(x, 2, 0)"})
    CHECK_THAT(why(formula), Contains("second argument of diff"));
  CHECK_THAT(why("diff([x, k], [x, k])"), Contains("Jacobian"));
  CHECK_THAT(why("diff(x, x, 1, 1)"), Contains("not 4"));
  CHECK_THAT(why("diff(x, x, 1e300)"), Contains("too large"));
}
