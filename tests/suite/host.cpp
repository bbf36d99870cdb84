// The library as a guest in somebody else's process.
#include <cfenv>
#include <clocale>
#include <locale>
#include <thread>

#include <oneapi/tbb/parallel_for.h>

#include "runtime/float_registers.hpp"
#include "tests/support/process.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

Axes enough_for_threads() {
  const std::int64_t n = backend().is_fast() ? 700 : 30;
  return {{"x", linspace(0.1, 3, n)}, {"y", linspace(0.1, 3, n)}};
}

}  // namespace

TEST_CASE("the host's rounding mode neither matters nor changes") {
  const Values nearest = values("x/y + 1/3", enough_for_threads());
  std::fesetround(FE_UPWARD);
  const Array upward = engine().eval("x/y + 1/3 ", enough_for_threads(), {}, {.threads = 5});
  const Definitions host = Definitions().add_functions("third() = 0.3");
  const int mode_after = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(mode_after == FE_UPWARD);
  CHECK(engine().with_definitions(host).eval("third()").item() == 0.3);
  CHECK_SAME(upward.to_vector<double>(), nearest);
}

TEST_CASE("the host's traps do not fire, and its flushing to zero does not count") {
  const Axes axes{{"x", linspace(-1, 1, 201)}, {"y", enough_for_threads()[1].axis}};
  const std::string formula =
      "[if(x > 0, 1/x, 5), sqrt(x)*y, x*1e-310, 1e-310/3, exp(800*x*y), 1/k]";
  const Inputs inputs{{"k", 0}};
  const Values usual = values(formula, axes, inputs);
  const Engine fresh({.disk_cache_bytes = 0});
  // On AArch64 it also makes every NaN the default one.
  constexpr auto kFlushing =
      static_cast<runtime::FloatRegisters>(runtime::kHasX87 ? 0x8040 : 3ULL << (32U + 24U));
  std::feclearexcept(FE_ALL_EXCEPT);
  const auto before = runtime::read_float_registers();
  runtime::write_float_registers(before | kFlushing);
  ::feenableexcept(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW);
  const auto hostile = runtime::read_float_registers();
  const Array found = fresh.eval(formula, axes, inputs, {.threads = 4});
  const double at_zero = fresh.eval("if(k > 0, 1/k, 5)", {}, inputs).item();
  const auto after = runtime::read_float_registers();
  ::fedisableexcept(FE_ALL_EXCEPT);
  runtime::write_float_registers(before);
  CHECK(after == hostile);
  CHECK(at_zero == 5);
  CHECK_SAME(flat(found), usual);
  CHECK(usual[100 * static_cast<std::size_t>(axes[1].axis.size())] == 5);
}

TEST_CASE("a locale with a decimal comma changes nothing") {
  ::setenv("LOCPATH", (program_folder() / "../share/locales").c_str(), 1);
  const std::locale before = std::locale::global(std::locale("de"));
  const std::string point = std::localeconv()->decimal_point;
  const Engine fresh({.disk_cache_bytes = 0});
  const Values found = flat(fresh.eval("1.5*x + 1234.25e-2 + 0.5", {{"x", Values{1, 2}}}));
  const std::string message = complaint("[1, 2][1234.5]");
  std::locale::global(before);
  ::unsetenv("LOCPATH");
  CHECK(point == ",");
  CHECK_SAME(found, {1.5 + 12.3425 + 0.5, 3 + 12.3425 + 0.5});
  CHECK_THAT(message, Contains("subscript 1234.5 is"));
}

TEST_CASE("one kernel serves many threads at once", "[threads]") {
  const Kernel kernel = engine().compile("c*x*y + sum(x*y)", enough_for_threads());
  std::vector<Values> results(6);
  const auto run = [&](std::size_t t) {
    return flat(kernel.eval({{"c", t}}, {.region = {{t, {}}}}));
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::size_t t = 0; t < results.size(); ++t)
      threads.emplace_back([&, t] {
        for (int turn = 0; turn < 3; ++turn) results[t] = run(t);
      });
  }
  for (std::size_t t = 0; t < results.size(); ++t) CHECK_SAME(results[t], run(t));
}

TEST_CASE("calls nest inside the host's own parallel loops") {
  const Kernel kernel = engine().compile("sin(x*y)", enough_for_threads());
  const Values alone = kernel.eval().to_vector<double>();
  std::vector<Values> results(6);
  tbb::parallel_for(std::size_t{0}, results.size(),
                    [&](std::size_t i) { results[i] = kernel.eval().to_vector<double>(); });
  for (const Values& result : results) CHECK_SAME(result, alone);
}

TEST_CASE("a forked child can go on computing", "[once]") {
  const Kernel kernel = engine().compile("sin(x*y)", enough_for_threads());
  const Values in_parent = kernel.eval().to_vector<double>();
  CHECK(Child([&] {
          return engine().eval("x + 7*x", {{"x", Values{1}}}).item() == 8 &&
                 kernel.eval().to_vector<double>() == in_parent;
        }).wait() == 0);
}
