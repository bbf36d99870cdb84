// Callbacks of a MuParser that are declared to equal formulas.
#include <cmath>

#include <gridjit/muparser.hpp>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

int declared_calls = 0;

bool rounds_to_true(double x) { return std::abs(x) >= 0.5; }
double rounding_and(double a, double b) { return rounds_to_true(a) && rounds_to_true(b) ? 1 : 0; }
double rounding_if(double c, double a, double b) { return rounds_to_true(c) ? a : b; }
double cotangent(double x) { return 1 / std::tan(x); }
double in_thousands(double x) { return 1000 * x; }
double own_power(double a, double b) { return std::pow(a, b); }
double watched_erfc(double x) {
  ++declared_calls;
  return std::erfc(x);
}

struct Declaring {
  explicit Declaring(const std::string& formula) {
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = -1.95 + 0.1 * static_cast<double>(i);
    parser.DefineVar("x", x.data());
    parser.DefineFun("if", rounding_if);
    parser.DefineFun("pow", own_power);
    parser.DefineFun("cot", cotangent);
    parser.DefineFun("erfc", watched_erfc);
    parser.DefineOprt("&", rounding_and, 2);
    parser.DefinePostfixOprt("k", in_thousands);
    parser.Declare(rounding_if, {"c", "a", "b"}, "abs(c) >= 0.5 ? a : b");
    parser.Declare(rounding_and, {"a", "b"}, "h = 0.5; abs(a) >= h && abs(b) >= h  # Rounded.");
    parser.Declare(own_power, "pow");
    parser.Declare(cotangent, {"x"}, "1/tan(x)");
    parser.Declare(watched_erfc, "erfc");
    parser.Declare(in_thousands, {"x"}, "1000*x");
    parser.SetExpr(formula);
  }

  template <class Parser>
  Values at_each_point(Parser& by) {
    const Values points = x;
    Values all;
    for (const double point : points) {
      x[0] = point;
      all.push_back(by.Eval());
    }
    x[0] = points[0];
    return all;
  }

  Values x = Values(40);
  MuParser parser;
};

}  // namespace

TEST_CASE(
    "MuParser puts declared formulas in place of callbacks, at points, in bulks and on grids") {
  Declaring host("if(x & x > -1, pow(x, 3), cot(x)) + erfc(x) + (x < 1)k + pow(2, x)");
  mu::Parser plain = host.parser;
  const Values expected = host.at_each_point(plain);
  declared_calls = 0;
  REQUIRE(host.parser.Compile());
  CHECK_SAME(host.at_each_point(host.parser), expected, 1e-12);
  Values bulk(host.x.size());
  host.parser.Eval(bulk.data(), static_cast<int>(bulk.size()));
  CHECK_SAME(bulk, expected, 1e-12);
  const Array grid = host.parser.EvalGrid({{"x", Axis(host.x)}}, {.device = backend().device});
  CHECK(grid.device() == backend().device);
  CHECK_SAME(flat(grid), expected, 1e-12);
  CHECK(declared_calls == 0);

  // A declaration is of the callback, and not of its name.
  host.parser.DefineFun("erfc", +[](double x) { return x; });
  host.parser.SetExpr("erfc(x)*x");
  host.x[0] = 3;
  REQUIRE(host.parser.Compile());
  CHECK(host.parser.Eval() == 9);
}

TEST_CASE("MuParser refuses a false declaration, with the arguments that show it", "[once]") {
  MuParser parser;
  const auto why = [&](auto callback, const std::vector<std::string>& names, const char* formula) {
    return std::string(refusal([&] { parser.Declare(callback, names, formula); }).what());
  };
  CHECK_THAT(why(rounding_and, {"a", "b"}, "a && b"),
             Contains("at a = 0.25, b = 1 it gives 0, where that formula gives 1"));
  CHECK_THAT(why(rounding_if, {"c", "a", "b"}, "abs(c) < 0.5 ? b : a"), Contains("c = nan"));
  CHECK_THAT(why(+[](double x) { return 6.626e-34 * x; }, {"f"}, "6.62e-34*f"), Contains("f = 1"));
  CHECK_THAT(why(
                 +[](double x) { return x < 0 ? throw mu::ParserError("no") : x; }, {"x"}, "x"),
             Contains("at x = -1 it throws"));
  CHECK_THAT(why(cotangent, {"x", "y"}, "x"), Contains("takes 1 argument"));
  CHECK_THAT(why(cotangent, {"x"}, "[x, x]"), Contains("one real number"));
  CHECK_THAT(why(cotangent, {"x"}, "row*x"), Contains("row"));
  CHECK_THAT(refusal([&] { parser.Declare(cotangent, "cotan"); }).what(), Contains("cotan"));
  // Another callback has passed as this one.
  parser.Declare(own_power, "pow");
  CHECK_THAT(refusal([&] { parser.Declare(rounding_and, "pow"); }).what(), Contains("is not"));

  double x = 0.25;
  parser.DefineVar("x", &x);
  parser.DefineOprt("&", rounding_and);
  parser.SetExpr("x & 1");
  REQUIRE(parser.Compile());
  CHECK(parser.Eval() == 0);
}

TEST_CASE("MuParser goes over to declared formulas at the same call in every parser", "[once]") {
  const auto calls_of_callback = [] {
    Declaring host("erfc(x) + pow(x, 2) + pow(x, 3) + if(x, pow(x, 4), cot(x))");
    declared_calls = 0;
    for (int call = 0; call < 10'000'000 && !host.parser.IsMachineCode(); ++call)
      host.parser.Eval();
    CHECK(host.parser.IsMachineCode());
    return declared_calls;
  };
  const int first = calls_of_callback();
  CHECK(first > 1000);
  CHECK(calls_of_callback() == first);
}
