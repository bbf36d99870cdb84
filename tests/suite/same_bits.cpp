// Each function has the interpreter's bits on every back end that has FMA, and nearly so on the
// others.
#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/ranges.h>

#include "tests/support/hard_arguments.hpp"
#include "tests/support/suite.hpp"

using namespace gridjit;
using namespace support;

namespace {

constexpr std::size_t kPoints = 1500;

/// Neighbouring points take different branches, and some arguments are the orders that a recurrence
/// needs.
template <class Real>
Inputs hard_inputs() {
  Inputs inputs;
  Random random(7);
  for (const char* name : {"a", "b", "c", "d"}) {
    const Values hard = hard_arguments<Real>(kPoints, inputs.size());
    Values xs;
    for (std::size_t i = 0; i < kPoints; ++i) {
      const double any = hard[static_cast<std::size_t>(random.whole(0, kPoints - 1))];
      // An order near a million would take the interpreter a second.
      const bool is_long = inputs.size() < 2 && any == std::trunc(any) && std::abs(any) > 2000 &&
                           std::abs(any) < 2e6;
      const double x = random.pick({any, any, hard[i], static_cast<double>(random.whole(-3, 12)),
                                    random.real(-1, 1), random.real(0, 40)});
      xs.push_back(static_cast<Real>(is_long && x == any ? std::fmod(any, 200) : x));
    }
    inputs.emplace_back(name, on_device(xs));
  }
  return inputs;
}

double tolerance(std::optional<Precision> precision) {
  return backend().has_fma() ? 0 : precision == Precision::Single ? 2e-6 : 1e-12;
}

void compare(std::span<const std::string> calls, const Inputs& inputs, const Options& options) {
  // So few are still inlined.
  constexpr std::size_t kTogether = 12;
  for (; !calls.empty(); calls = calls.subspan(std::min(kTogether, calls.size()))) {
    const auto group = calls.first(std::min(kTogether, calls.size()));
    const std::string formula = fmt::format("[{}]", fmt::join(group, ", "));
    const Values found = values(formula, {}, inputs, options);
    const Values expected = interpreted(formula, {}, inputs, options);
    REQUIRE(found.size() == expected.size());
    const auto each = std::ssize(found) / std::ssize(group);
    for (std::ptrdiff_t k = 0; k < std::ssize(group); ++k) {
      CAPTURE(group[static_cast<std::size_t>(k)]);
      CHECK_SAME(Values(found.begin() + k * each, found.begin() + (k + 1) * each),
                 Values(expected.begin() + k * each, expected.begin() + (k + 1) * each),
                 tolerance(options.precision));
    }
  }
}

}  // namespace

TEMPLATE_TEST_CASE("every function has the interpreter's bits", "[compiled]", double, float) {
  const Inputs inputs = hard_inputs<TestType>();
  const Options options{.precision = precision_of(dtype_of<TestType>()), .seed = 3};
  std::vector<std::string> calls = calls_of_every_function({"a", "b", "c", "d"});
  REQUIRE(calls.size() > 100);
  calls.insert(calls.end(), {"lambertw(a, -1)", "a % b", "a // b", "randn() + 0*isnan(a)"});
  compare(calls, inputs, options);

  std::vector<std::string> of_complex{"complex(a, b)/complex(c, d)"};
  // With a huge exponent, the last bit of a logarithm decides the phase.
  if (backend().has_fma()) of_complex.emplace_back("complex(a, b)^complex(c, d)");
  for (const FunctionInfo& row : functions()) {
    if (row.parameters == "x" && !engine().check(row.names[0] + "(1i)"))
      of_complex.push_back(row.names[0] + "(complex(a, b))");
  }
  REQUIRE(of_complex.size() > 35);
  compare(of_complex, inputs, options);
}

TEST_CASE("a folded constant and a scalar input have a grid's bits") {
  for (const char* x : {"0.7", "23.4", "-1e22"}) {
    const std::string all = fmt::format("[{}]", fmt::join(calls_of_functions("x", "x/3"), ", "));
    const Values on_grid = values(all, {{"x", Values{std::stod(x)}}});
    CHECK_SAME(values(fmt::format("x = {}; {}", x, all)), on_grid, tolerance(Precision::Double));
    CHECK_SAME(values(all, {}, {{"x", std::stod(x)}}), on_grid, tolerance(Precision::Double));
  }
}

TEST_CASE("a rare side has the same bits before and after it is compiled", "[compiled]") {
  // Enough points that the interpreted tier gives way within the first call.
  const Axes many{{"x", linspace(1, 2, 20000)}};
  const Options options{.precision = GENERATE(Precision::Double, Precision::Single)};
  const std::string formula =
      "[sin(1e30*x), tan(-1e12*x), exp(-87*x)*1e30, exp(-400*x), log(1e-39*x), atan2(inf, x), "
      "fmod(1e30, x)]";
  const Values first = values(formula, many, {}, options);
  CHECK_SAME(first, interpreted(formula, many, {}, options), tolerance(options.precision));
  CHECK_SAME(values(formula, many, {}, options), first);
}
