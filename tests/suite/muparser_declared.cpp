// Where a MuParser puts gridjit's formulas in place of callbacks and of muparser's functions.
#include <cerrno>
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

double set_by_callback = 0;
double setting(double x) { return set_by_callback = x; }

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
  REQUIRE(host.parser.Compile());
  declared_calls = 0;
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
  double point = 0.25;
  const auto why = [&](auto callback, const std::vector<std::string>& names, const char* formula) {
    MuParser parser;
    parser.DefineVar("x", &point);
    parser.DefineVar("w", &set_by_callback);
    parser.DefineFun("f", callback);
    parser.SetExpr(std::array{"w + f(x)", "f(x, x)", "f(x, x, x)"}.at(names.size() - 1));
    const auto declare_and_compile = [&] {
      parser.Declare(callback, names, formula);
      parser.Compile();
    };
    return std::string(refusal(declare_and_compile).what());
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
  CHECK_THAT(why(cotangent, {"x"}, "cotan(x)"), Contains("cotan"));
  CHECK_THAT(why(setting, {"x"}, "x"), Contains("sets a variable"));
  // Another callback has passed as this one.
  REQUIRE(Declaring("pow(x, 3)").parser.Compile());
  CHECK_THAT(why(rounding_and, {"a1", "a2"}, "pow(a1, a2)"), Contains("is not"));
}

TEST_CASE("MuParser keeps a callback whose declaration is false, and says so") {
  const std::string why = "at a = 0.25, b = 1 it gives 0";
  for (const std::string first_use : {"points", "bulk", "grid", "Compile"}) {
    CAPTURE(first_use);
    Declaring host("(x & 1) + pow(x, 2) - x*x");
    host.parser.Declare(rounding_and, {"a", "b"}, "a && b");
    host.x[0] = 0.25;
    const auto on_grid = [&] {
      host.parser.EvalGrid({{"x", range(3)}}, {.device = backend().device});
    };
    double total = 0;
    if (first_use == "points") {
      for (int call = 0; call < 3'000'000; ++call) total += host.parser.Eval();
    } else if (first_use == "bulk") {
      host.parser.SetCompileAfter(0);
      host.parser.Eval(&total, 1);
      CHECK(!host.parser.IsBulkCompiled());
    } else if (first_use == "grid") {
      CHECK_THAT(refusal(on_grid).what(), Contains(why));
    } else {
      CHECK_THAT(refusal([&] { host.parser.Compile(); }).what(), Contains(why));
    }
    CHECK(total + host.parser.Eval() == 0);
    CHECK(!host.parser.IsCompiled());
    CHECK_THAT(host.parser.WhyNotCompiled(), Contains(why));
    CHECK_THAT(refusal(on_grid).what(), Contains(why));

    host.parser.Declare(rounding_and, {"a", "b"}, "abs(a) >= 0.5 && abs(b) >= 0.5");
    CHECK(host.parser.Compile());
    CHECK(host.parser.Eval() == 0);
  }
}

TEST_CASE("MuParser neither checks nor believes a declaration until it needs it", "[once]") {
  declared_calls = 0;
  Declaring host("w + set(x) + erfc(0*x)");
  host.parser.DefineVar("w", &set_by_callback);
  host.parser.DefineFun("set", setting);
  host.parser.Declare(setting, {"x"}, "x");
  host.parser.EnableOptimizer(false);
  host.x[0] = 2;
  int wrong = 0;
  int calls = 0;
  bool was_compiled = false;
  for (; calls < 100'000; ++calls) {
    set_by_callback = 10;
    wrong += host.parser.Eval() != 13 ? 1 : 0;
    was_compiled |= host.parser.IsCompiled();
  }
  CHECK(was_compiled);
  CHECK(declared_calls == calls);
  for (; calls < 3'000'000; ++calls) {
    set_by_callback = 10;
    wrong += host.parser.Eval() != 13 ? 1 : 0;
  }
  CHECK(wrong == 0);
  CHECK_THAT(host.parser.WhyNotCompiled(), Contains("sets a variable"));
}

TEST_CASE("MuParser's trials leave errno as it was", "[once]") {
  Declaring host("pow(x, 2) + x");
  host.parser.SetCompileAfter(0);
  errno = 0;
  host.parser.Eval();
  const int after = errno;
  CHECK(host.parser.IsMachineCode());
  CHECK(after == 0);
}

TEST_CASE("MuParser takes gridjit's functions where it may, at the same call in every parser",
          "[once]") {
  // Long enough to have machine code either way, which the two kinds of parser must not share.
  std::string formula = "x^7";
  for (int term = 0; term < 20; ++term) formula += " + x*x - x*x";
  const auto make = [&](bool is_on) {
    auto host = std::make_unique<Declaring>(formula);
    host->parser.EnableGridjitFunctions(is_on);
    return host;
  };
  const auto exact = make(false);
  mu::Parser plain = exact->parser;
  const Values theirs = exact->at_each_point(plain);
  const auto at_once = make(true);
  at_once->parser.SetCompileAfter(0);
  const Values ours = at_once->at_each_point(at_once->parser);
  CHECK_SAME(ours, theirs, 1e-12);
  REQUIRE(ours != theirs);
  REQUIRE(exact->parser.Compile());
  CHECK(exact->parser.IsMachineCode());
  CHECK(exact->at_each_point(exact->parser) == theirs);

  const auto passes_until_switch = [&] {
    const auto host = make(true);
    int passes = 0;
    while (passes < 100'000 && host->at_each_point(host->parser) != ours) ++passes;
    // Not even the first call after a new parse goes back to muparser's bits.
    for (int pass = 0; pass < 40; ++pass) {
      std::ranges::rotate(host->x, host->x.begin() + 1);
      host->parser.SetExpr(formula);
      CHECK(host->parser.Eval() == ours.at(static_cast<std::size_t>(pass + 1) % ours.size()));
    }
    return passes;
  };
  const int first = passes_until_switch();
  CHECK((first > 100 && first < 100'000));
  CHECK(passes_until_switch() == first);
}

TEST_CASE("MuParser goes over to declared formulas at the same call in every parser", "[once]") {
  const auto calls_until_switch = [] {
    Declaring host("erfc(x) + pow(x, 2) + pow(x, 3) + if(x, pow(x, 4), cot(x))");
    int calls = 0;
    for (; calls < 10'000'000 && !host.parser.IsMachineCode(); ++calls) host.parser.Eval();
    CHECK(host.parser.IsMachineCode());
    return calls;
  };
  const int first = calls_until_switch();
  CHECK(first > 1000);
  CHECK(calls_until_switch() == first);
}
