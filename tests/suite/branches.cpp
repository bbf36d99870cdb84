// Choices whose sides are costly, and so are skipped where no point takes them.
#include <cmath>

#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

/// Only exact operations, so that every back end must give the interpreter's bits.
std::string random_value(Random& random, int depth, int locals) {
  if (depth == 0) {
    return locals > 0 && random.one_in(2) ? fmt::format("v{}", random.whole(0, locals - 1))
                                          : random.pick({"x", "y", "u", "(x*y)", "a"});
  }
  const auto part = [&] {
    return random_value(random, static_cast<int>(random.whole(0, depth - 1)), locals);
  };
  const std::string a = random_value(random, depth - 1, locals);
  const std::string b = part();
  if (random.one_in(3)) return fmt::format("sqrt(abs({}))/({} + 0.3)", a, b);
  const std::string other = fmt::format("{} < 0.5", part());
  return fmt::format("({} ? {} : {})",
                     random.pick<std::string>({"y < 0.4", "y > 0.7", "x < 0", "a > 1", other}), a,
                     b);
}

}  // namespace

TEST_CASE("nested and shared branches give the interpreter's bits") {
  const Axes axes{{"x", linspace(-1, 1, 4)}, {"y", linspace(0, 1, 301)}};
  const Values u = tabulate({301}, scrambled(3));
  Random random(5);
  for (int round = 0; round < (backend().is_fast() ? 60 : 10); ++round) {
    std::string formula;
    for (int v = 0; v < 4; ++v) formula += fmt::format("v{} = {}; ", v, random_value(random, 3, v));
    formula += fmt::format("[v3, {}]", random_value(random, 4, 4));
    CAPTURE(formula);
    const double a = round % 2 * 2;
    CHECK_SAME(values(formula, axes, {{"u", on_device(u)}, {"a", a}}),
               interpreted(formula, axes, {{"u", u}, {"a", a}}));
  }
}

TEST_CASE("a side that is larger than a stage is still behind its branch") {
  const Axes axes{{"x", linspace(-1, 1, 3)}, {"y", linspace(0, 1, 301)}};
  const std::string formula = "v = " + repeated("x*y*@", 70, "+") + "; v + (v > 9 ? " +
                              repeated("(v + @)/(y + @)", 70, "+") + " : 0)";
  CHECK_SAME(values(formula, axes), interpreted(formula, axes));
  // Every division lies in the function that has the branch.
  const std::string code = engine().show(Listing::Llvm, formula, axes);
  const std::size_t branch = code.find("taken:");
  REQUIRE(std::max(branch, code.find("fdiv")) != std::string::npos);
  CHECK(code.rfind("define", code.find("fdiv")) == code.rfind("define", branch));
  CHECK(code.rfind("define", code.rfind("fdiv")) == code.rfind("define", branch));
}

TEST_CASE("a costly side of a choice is behind a branch", "[once]") {
  const Axes axes = counting_axes({9, 9});
  for (const auto& [formula, is_costly] :
       {std::pair("x0 < x1 ? erf(x0*x1) : 0", true), std::pair("x0 < x1 ? x0*x1 : 0", false)}) {
    CHECK((engine().show(Listing::Llvm, formula, axes).find("taken:") != std::string::npos) ==
          is_costly);
    CHECK((engine().show(Listing::Cuda, formula, axes).find("if (v") != std::string::npos) ==
          is_costly);
  }
}
