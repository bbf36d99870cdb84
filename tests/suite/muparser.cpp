// gridjit::MuParser against the real mu::Parser.
#include <bit>
#include <cfenv>
#include <cmath>
#include <thread>

#include <gridjit/muparser.hpp>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr int kPoints = 24;

/// A parser with variables of its own, each an array for bulk mode.
template <class Parser>
struct Host {
  explicit Host(const std::string& formula) {
    parser.DefineConst("k", 2.5);
    for (std::size_t v = 0; v < variables.size(); ++v)
      parser.DefineVar(std::string(1, "xyzw"[v]), variables.at(v).data());
    parser.SetExpr(formula);
  }

  void place(int point) {
    for (Values& variable : variables) variable[0] = variable[static_cast<std::size_t>(point)];
  }

  /// Every result and every variable, after each evaluation.
  Values at_each_point() {
    Values all;
    for (int point = 0; point < kPoints; ++point) {
      place(point);
      int count = 0;
      const double* results = parser.Eval(count);
      all.insert(all.end(), results, results + count);
      all.push_back(parser.Eval());
      for (const Values& variable : variables) all.push_back(variable[0]);
    }
    return all;
  }

  Values in_bulk() {
    Values all(kPoints);
    parser.Eval(all.data(), kPoints);
    for (const Values& variable : variables)
      all.insert(all.end(), variable.begin(), variable.end());
    return all;
  }

  static Values awkward(std::uint64_t seed) {
    Random random(seed);
    Values values(kPoints);
    for (double& value : values)
      value = random.one_in(3) ? random.pick<double>({0, -0.0, 1, -1, 0.5, -2.5, NAN, INFINITY})
                               : random.real(-3, 3);
    return values;
  }

  std::array<Values, 4> variables{awkward(1), awkward(2), awkward(3), awkward(4)};
  Parser parser;
};

/// Unless it `rounds`, it has only operations whose bits are fixed. If it does, it has no jump that
/// a last bit could tip.
std::string random_term(Random& random, int depth, bool rounds) {
  if (depth == 0)
    return random.pick(
        {"x", "y", "z", "w", "k", "_pi", "2", "0.5", "0", "x^2", "y^3", "z^4", "3*x"});
  const auto part = [&] {
    return random_term(random, static_cast<int>(random.whole(depth / 2, depth - 1)), rounds);
  };
  const std::string a = part();
  const std::string b = part();
  const std::string c = part();
  const char* pattern =
      rounds ? random.pick({"({0}+{1})",
                            "({0}*{1})",
                            "sin({0})",
                            "cos({0})",
                            "atan({0})",
                            "tanh({0})",
                            "exp(-abs({0}))",
                            "ln(2+abs({0}))",
                            "log2(2+abs({0}))",
                            "log10(2+abs({0}))",
                            "atan2({0},2+abs({1}))",
                            "asinh(abs({0}))",
                            "acosh(2+abs({0}))",
                            "atanh(sin({0})/2)",
                            "asin(sin({0})/2)",
                            "acos(sin({0})/2)",
                            "tan(sin({0}))",
                            "sinh(sin({0}))",
                            "cosh(sin({0}))",
                            "(2+abs({0}))^sin({1})",
                            "(x<y?{0}:{1})"})
             : random.pick({"{0}+{1}",      "{0}-({1})",        "({0})*({1})",   "({0})/({1})",
                            "(-({0}))",     "(+({0}))",         "{0}<{1}<{2}",   "({0}>={1})",
                            "{0}=={1}",     "({0}!={1})",       "{0}<={1}",      "{0}>{1}",
                            "({0}&&{1})",   "{0}||{1}",         "({0}?{1}:{2})", "min({0},{1},{2})",
                            "max({0},{1})", "sum({0},{1},{2})", "avg({0},{1})",  "rint({0})",
                            "sign({0})",    "abs({0})",         "sqrt({0})",     "(w={0})",
                            "(z={0})"});
  return fmt::format(fmt::runtime(pattern), a, b, c);
}

std::string random_formula(Random& random, bool rounds) {
  std::string formula = "x*y+" + random_term(random, 3, rounds);
  while (random.one_in(3)) formula += "," + random_term(random, 2, rounds);
  return formula;
}

/// It tells 0 from -0, but no NaN from another.
std::vector<std::uint64_t> bits_and_nans(const Values& values) {
  std::vector<std::uint64_t> all;
  for (const double value : values)
    all.push_back(std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value));
  return all;
}

double half(double x) { return x / 2; }
double length_of(const char* text) { return static_cast<double>(std::string_view(text).size()); }
double last_of(const double* values, int count) { return values[count - 1]; }
double counted(void* calls, double x) { return x + ++*static_cast<int*>(calls); }
double set_to(void* variable, double x) { return *static_cast<double*>(variable) = x; }
double wrapped(double x, double period) { return std::fmod(x, period); }
double at_index(int index, int /*thread*/, double x) { return x + index; }
double positive(double x) { return x > 0 ? x : throw mu::ParserError("not positive"); }

/// What muparser gives on a grid of x and y, with the other variables as they were each time.
Values on_grid(mu::Parser& parser, const Axes& axes) {
  Values all;
  const mu::varmap_type& variables = parser.GetVar();
  for (const double x : axes[0].axis.coordinates()) {
    for (const double y : axes[1].axis.coordinates()) {
      for (const auto& [name, value] : {std::pair("x", x), {"y", y}, {"z", 0.75}, {"w", -2}})
        *variables.at(name) = value;
      all.push_back(parser.Eval());
    }
  }
  *variables.at("z") = 0.75;
  *variables.at("w") = -2;
  return all;
}

}  // namespace

TEST_CASE("MuParser agrees with muparser on random formulas") {
  Random random(6);
  const bool is_cuda = backend().device.is_cuda();
  const Axes axes{{"x", linspace(-2, 2, 5)}, {"y", range(3)}};
  for (int round = 0; round < (is_cuda ? 16 : 160); ++round) {
    const bool rounds = round % 3 == 0;
    const std::string formula = random_formula(random, rounds);
    CAPTURE(formula);
    const double tolerance = rounds ? 1e-11 : 0;
    Host<mu::Parser> theirs(formula);
    Host<MuParser> ours(formula);
    theirs.parser.EnableOptimizer(round % 6 != 0);
    ours.parser.EnableOptimizer(round % 6 != 0);
    ours.parser.SetCompileAfter(round % 5);
    CHECK_SAME(ours.at_each_point(), theirs.at_each_point());
    CHECK(ours.parser.WhyNotCompiled().empty());
    if (round % 2 == 0 && !is_cuda) continue;
    CHECK_SAME(ours.in_bulk(), theirs.in_bulk(), tolerance);
    CHECK(ours.parser.IsBulkCompiled());
    const Values expected = on_grid(ours.parser, axes);
    const Array grid = ours.parser.EvalGrid(axes);
    CHECK(grid.device() == backend().device);
    CHECK_SAME(flat(grid), expected, tolerance);
  }
}

TEST_CASE("MuParser has muparser's bits in threaded code and in machine code", "[once]") {
  // So much arithmetic makes machine code the quicker, even beside a few functions.
  std::string arithmetic = "0";
  for (int term = 0; term < 30; ++term) arithmetic += "+x*y";
  Random random(7);
  int as_machine_code = 0;
  for (int round = 0; round < 1500; ++round) {
    const bool is_padded = round % 25 == 0;
    const std::string formula = is_padded
                                    ? arithmetic + "," + random_term(random, 1, round % 2 == 0)
                                    : random_formula(random, round % 3 == 0);
    CAPTURE(formula);
    Host<mu::Parser> theirs(formula);
    Host<MuParser> ours(formula);
    theirs.parser.EnableOptimizer(round % 4 != 0);
    ours.parser.EnableOptimizer(round % 4 != 0);
    if (is_padded) ours.parser.Compile();
    for (int pass = 0; pass < 4; ++pass)
      REQUIRE(bits_and_nans(ours.at_each_point()) == bits_and_nans(theirs.at_each_point()));
    CHECK(ours.parser.IsCompiled());
    as_machine_code += ours.parser.IsMachineCode() ? 1 : 0;
  }
  CHECK(as_machine_code >= 50);
}

TEST_CASE("MuParser has muparser's bits and flags at a point that repeats", "[once]") {
  const auto observe = []<class Parser>(Host<Parser>&& host) {
    if constexpr (std::is_same_v<Parser, MuParser>) REQUIRE(host.parser.Compile());
    Values all;
    for (const double x : {0.0, 0.3, 0.7, -1.0}) {
      host.variables[0][0] = x;
      for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST, FE_DOWNWARD}) {
        for (int call = 0; call < 4; ++call) {
          std::feclearexcept(FE_ALL_EXCEPT);
          std::fesetround(mode);
          int count = 0;
          const double* results = host.parser.Eval(count);
          std::fesetround(FE_TONEAREST);
          all.push_back(std::fetestexcept(FE_INVALID | FE_DIVBYZERO));
          all.insert(all.end(), results, results + count);
        }
      }
    }
    return bits_and_nans(all);
  };
  const std::string formula = "exp(x), log(x), x^1.3, 2^x";
  CHECK(observe(Host<MuParser>(formula)) == observe(Host<mu::Parser>(formula)));
}

TEST_CASE("MuParser has muparser's bits if the rounding changes after it has compiled", "[once]") {
  std::string formula = "rint(x), -(x*y), -x*y + z, 0";
  for (int term = 0; term < 30; ++term) formula += "+x*y";
  Host<mu::Parser> theirs(formula);
  Host<MuParser> ours(formula);
  theirs.parser.Eval();
  ours.parser.Compile();
  REQUIRE(ours.parser.IsMachineCode());
  for (const int mode : {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    const Values expected = theirs.at_each_point();
    const Values found = ours.at_each_point();
    std::fesetround(FE_TONEAREST);
    CHECK(bits_and_nans(found) == bits_and_nans(expected));
  }
}

TEST_CASE("MuParser and its mu::Parser update one array of results", "[once]") {
  Host<MuParser> host("x + 1, 2*x");
  host.parser.SetCompileAfter(GENERATE(0, 3, -1));
  const mu::Parser& base = host.parser;
  int count = 0;
  const double* results = host.parser.Eval(count);
  for (int call = 0; call < 12; ++call) {
    host.variables[0][0] = call;
    call % 2 == 0 ? base.Eval() : host.parser.Eval();
    CHECK(Values(results, results + 2) == Values{call + 1.0, 2.0 * call});
  }
  CHECK(base.Eval(count) == results);
}

TEST_CASE("MuParser lets a callback evaluate the parser that has called it", "[once]") {
  const auto below = +[](void* data, double n) {
    auto& own = *static_cast<Host<MuParser>*>(data);
    own.variables[0][0] = n - 1;
    const std::size_t size = own.parser.GetByteCode().GetSize();
    const double rest = own.parser.Eval();
    // It would take the place of a bytecode that the inner call had freed.
    own.variables[1] = Values(size * sizeof(mu::SToken) / sizeof(double), NAN);
    own.variables[0][0] = n;
    return rest;
  };
  Host<MuParser> host("1");
  host.parser.DefineFunUserData("below", below, &host, false);
  host.parser.SetExpr("x < 2 ? 1 : below(x)*x");
  host.variables[0][0] = 5;
  int wrong = 0;
  for (int call = 0; call < 30'000; ++call) wrong += host.parser.Eval() != 120 ? 1 : 0;
  CHECK(wrong == 0);
  CHECK(host.parser.IsCompiled());
}

TEST_CASE("MuParser compiles by itself once it has been used enough", "[once]") {
  Host<MuParser> host("sin(x)*y + z");
  CHECK_THAT(host.parser.WhyNotCompiled(), Contains("not been evaluated since"));
  for (int i = 0; i < 10; ++i) host.parser.Eval();
  CHECK_THAT(host.parser.WhyNotCompiled(), Contains("often enough"));
  for (int i = 0; i < 100'000; ++i) host.parser.Eval();
  CHECK(host.parser.IsCompiled());

  Values x(4'000'000, 3);
  Values results(x.size());
  MuParser bulk;
  bulk.DefineVar("x", x.data());
  bulk.SetExpr("x*x + sqrt(x + 1)/x*x");
  bulk.Eval(results.data(), 1);
  CHECK(!bulk.IsBulkCompiled());
  // muparser's own bulks use every core, so the more there are, the later compiling pays.
  for (unsigned i = 0; i < std::thread::hardware_concurrency() && !bulk.IsBulkCompiled(); ++i)
    bulk.Eval(results.data(), static_cast<int>(x.size()));
  CHECK(bulk.IsBulkCompiled());
  CHECK(results.back() == 11);
}

TEST_CASE("MuParser notices every change, even through a mu::Parser", "[once]") {
  double x = 3;
  double other = 10;
  MuParser parser;
  mu::Parser& base = parser;
  parser.DefineVar("x", &x);
  parser.DefineConst("c", 1);
  parser.SetExpr("x*x + c");
  const std::vector<std::pair<std::function<void()>, double>> changes{
      {[&] { base.DefineConst("c", 2); }, 11},
      {[&] { base.SetExpr("x*x - c"); }, 7},
      {[&] { base.DefineVar("x", &other); }, 98},
      {[&] { base.SetExpr("x + half(x)"), base.DefineFun("half", half); }, 15},
      {[&] { base.DefineFun("half", positive); }, 20},
      {[&] { base.SetExpr("c"); }, 2}};
  for (const auto& [change, expected] : changes) {
    REQUIRE(parser.Compile());
    change();
    CHECK(base.Eval() == expected);
    CHECK(!parser.IsCompiled());
    CHECK(parser.Eval() == expected);
    CHECK(parser.Eval() == expected);
  }
  parser.SetExpr("x/4 + x*x");
  REQUIRE(parser.Compile());
  MuParser copy = parser;
  copy.DefineVar("x", &x);
  CHECK(copy.Eval() == 9.75);
  CHECK(parser.Eval() == 102.5);
  parser = copy;
  CHECK(parser.Eval() == 9.75);
  CHECK(parser.GetUsedVar() == mu::varmap_type{{"x", &x}});
  parser.RemoveVar("x");
  CHECK_THROWS_AS(parser.Eval(), mu::ParserError);
  CHECK_THROWS_AS(parser.Compile(), mu::ParserError);
}

TEST_CASE("MuParser notices a change among variables that a factory makes", "[once]") {
  std::map<std::string, double> store{{"x", 5}, {"y", 3}};
  MuParser parser;
  mu::Parser& base = parser;
  parser.SetVarFactory(
      [](const char* name, void* all) { return &(*static_cast<decltype(store)*>(all))[name]; },
      &store);
  parser.SetExpr("x + y");
  REQUIRE(parser.Compile());
  base.ClearVar();
  base.SetExpr("x - y");
  CHECK(base.Eval() == 2);
  CHECK(parser.Eval() == 2);
  CHECK(parser.Eval() == 2);
}

TEST_CASE("MuParser keeps its count and its code while the formula means the same", "[once]") {
  Host<MuParser> host("x + 1, x*y");
  host.parser.SetCompileAfter(30);
  int count = 0;
  for (int i = 0; i < 8; ++i) {
    host.parser.Eval(Values(1).data(), 1);
    for (int call = 0; call < 3; ++call) host.parser.Eval();
  }
  host.parser.Eval();
  CHECK(!host.parser.IsCompiled());

  // The results stay up to date for a host that has kept their address.
  const double* results = host.parser.Eval(count);
  for (int i = 0; i < 20; ++i) host.parser.Eval();
  host.variables[0][0] = 41;
  host.parser.Eval();
  CHECK(host.parser.IsCompiled());
  CHECK(results[0] == 42);
  host.parser.GetUsedVar();
  CHECK(host.parser.Eval(count)[0] == 42);
  CHECK(host.parser.IsCompiled());

  host.parser.SetCompileAfter(0);
  const MuParser copy = host.parser;
  copy.Eval();
  CHECK(copy.IsCompiled());
}

TEST_CASE("MuParser compiles each of the formulas that a host switches among", "[once]") {
  Host<MuParser> host("1");
  host.parser.SetCompileAfter(5);
  host.variables[0][0] = 3;
  for (int call = 0; call < 20; ++call) {
    host.parser.SetExpr(call % 2 == 0 ? "x*x + 1" : "100*x*x");
    CHECK(host.parser.Eval() == (call % 2 == 0 ? 10 : 900));
    if (call >= 16) CHECK(host.parser.IsCompiled());
  }
}

TEST_CASE("MuParser calls callbacks as muparser does", "[once]") {
  const auto observe = []<class Parser>(const std::string& formula, Host<Parser>&& host) {
    int calls = 0;
    host.parser.DefineFun("sin", half);
    host.parser.DefineFun("last", last_of);
    host.parser.DefineFun("positive", positive);
    host.parser.DefineFunUserData("counted", counted, &calls, false);
    host.parser.DefineFunUserData("set", set_to, host.variables[3].data(), false);
    host.parser.DefinePostfixOprt("!", half);
    host.parser.DefineInfixOprtChars("~+-");
    host.parser.DefineInfixOprt("~", half);
    host.parser.DefineOprt("%", wrapped, mu::prMUL_DIV);
    host.parser.SetExpr(formula);
    if constexpr (std::is_same_v<Parser, MuParser>) CHECK(host.parser.Compile());
    Values all = host.at_each_point();
    all.push_back(calls);
    return all;
  };
  for (const std::string formula :
       {"sin(x) + last(x, y, z) + last(w)", "x > 0 ? positive(x) : counted(y)",
        "x < 0 && counted(1)", "x || counted(1), y", "counted(0) > counted(0)/2",
        "min(counted(x), counted(y)) + counted(x)^0", "counted(x) ? 1 : 1",
        "y > 0 ? counted(counted(x)) + (z > 0 && counted(y) ? counted(1) : 2) : 0",
        "w + set(x) + w, w^2", "y > 0 ? set(w + 1)*w : 3*w", "set(w + 1) < set(w*w) ? w : -w",
        "(y > 0 ? set(z) : w) + last(w, set(2), w)", "y = counted(y) + y, w*w + set(y) + 2*w",
        "x*w + (y > 0 ? set(2) : 3) + (w = 1)",
        "last(1, 2, 3, 4, 5, 6, 7, 8, 9, x, y, z, counted(w))", "(x*y)! + ~set(z) % w",
        "counted(x) >= (y > 0 ? (z > 0 ? 1 : counted(z)) : counted(w))"}) {
    CAPTURE(formula);
    CHECK_SAME(observe(formula, Host<MuParser>("1")), observe(formula, Host<mu::Parser>("1")));
  }
  Host<MuParser> host("positive(x - x) + y");
  host.parser.DefineFun("positive", positive);
  REQUIRE(host.parser.Compile());
  CHECK_THROWS_AS(host.parser.Eval(), mu::ParserError);
}

TEST_CASE("MuParser compiles operators that replace the built-in ones", "[once]") {
  const auto observe = []<class Parser>(Host<Parser>&& host) {
    host.parser.EnableBuiltInOprt(false);
    host.parser.DefineOprt("+", wrapped, mu::prADD_SUB);
    host.parser.DefineOprt("*", +[](double a, double b) { return a - 2 * b; }, mu::prMUL_DIV);
    host.parser.DefineInfixOprt("-", half);
    host.parser.SetExpr("-x*y + z*w*k");
    if constexpr (std::is_same_v<Parser, MuParser>) CHECK(host.parser.Compile());
    return host.at_each_point();
  };
  CHECK_SAME(observe(Host<MuParser>("1")), observe(Host<mu::Parser>("1")));
}

TEST_CASE("MuParser leaves to muparser what it cannot compile, and says so", "[once]") {
  for (const auto& [formula, why, expected] :
       {std::tuple("length(\"abc\") + x", "string", 7.0), {"at(x) + 1", "bulk function", 5}}) {
    Host<MuParser> host(formula);
    host.variables[0][0] = 4;
    host.parser.DefineFun("length", length_of);
    host.parser.DefineFun("at", at_index);
    CHECK(!host.parser.Compile());
    CHECK_THAT(host.parser.WhyNotCompiled(), Contains(why));
    CHECK(host.parser.Eval() == expected);
  }

  Host<MuParser> odd("x - x + 2");
  odd.variables[0][0] = 4;
  odd.parser.Eval();
  const_cast<mu::ParserByteCode&>(odd.parser.GetByteCode()).AddIfElse(mu::cmBO);
  odd.parser.SetCompileAfter(0);
  CHECK(odd.parser.Eval() == 2);
  CHECK(!odd.parser.IsCompiled());
  CHECK_THAT(odd.parser.WhyNotCompiled(), Contains("irregular"));
}

TEST_CASE("MuParser compiles and runs with floating-point traps on", "[once]") {
  Host<MuParser> host("atan2(y, x) + sin(z) + tanh(w) + (x > 0 ? log(x) : 0)");
  for (std::size_t v = 0; v < 4; ++v) host.variables.at(v)[0] = v < 2 ? 0 : 1e308;
  std::feclearexcept(FE_ALL_EXCEPT);
  ::feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  const bool is_compiled = host.parser.Compile();
  const double value = host.parser.Eval();
  ::fedisableexcept(FE_ALL_EXCEPT);
  CHECK(is_compiled);
  CHECK(value == std::sin(1e308) + 1);
}

TEST_CASE("MuParser traps nothing that muparser does not, whenever traps come on", "[once]") {
  std::string formula = "y/(x^x || z), 0";
  for (int term = 0; term < 30; ++term) formula += "+x*y";
  Host<MuParser> host(formula);
  for (Values& variable : host.variables) variable[0] = 2;
  host.parser.Compile();
  REQUIRE(host.parser.IsMachineCode());
  std::feclearexcept(FE_ALL_EXCEPT);
  ::feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  const double value = host.parser.Eval();
  ::fedisableexcept(FE_ALL_EXCEPT);
  CHECK(value == 120);
}

TEST_CASE("MuParser takes callbacks onto a grid") {
  const Axes axes{{"x", linspace(-2, 2, 5)}, {"y", cells(0, 1, 3)}};
  const Options options{.device = backend().device};
  Host<MuParser> host("half(x*y) + z");
  host.parser.DefineFun("half", half);
  host.parser.DefineFun("length", length_of);
  const Values expected = on_grid(host.parser, axes);
  if (backend().device.is_cuda())
    CHECK_THAT(refusal([&] { host.parser.EvalGrid(axes, options); }).what(),
               Contains("half has no CUDA source"));
  host.parser.DefineCudaFun("half", "__device__ double half(double x) { return x / 2; }");
  host.variables[0][0] = 42;
  CHECK_SAME(flat(host.parser.EvalGrid(axes, options)), expected);
  CHECK(host.variables[0][0] == 42);
  Values filled(expected.size());
  host.parser.EvalGridInto(filled.data(), axes, backend().device);
  CHECK_SAME(filled, expected);
  CHECK_THAT(refusal([&] { host.parser.EvalGrid({{"t", range(2)}}); }).what(),
             Contains("no variable"));

  host.parser.SetExpr("w = w + length(\"ab\")*x");
  if (backend().device.is_cuda()) {
    CHECK_THAT(refusal([&] { host.parser.EvalGrid(axes, options); }).what(),
               Contains("it has a string"));
  } else {
    const Values with_string = on_grid(host.parser, axes);
    CHECK_SAME(flat(host.parser.EvalGrid(axes, options)), with_string);
  }
}
