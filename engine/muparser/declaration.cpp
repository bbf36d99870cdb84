#include "engine/muparser/declaration.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <limits>
#include <random>

#include "engine/api/refuse.hpp"
#include "engine/muparser/callbacks.hpp"
#include "engine/muparser/trial.hpp"
#include "runtime/float_mode.hpp"

namespace gridjit::muparser {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();
constexpr auto kAwkward = std::to_array<double>(
    {1,   0.25, 0,    -1,    2,    -0.25, 0.5,   -0.5,     0.75,      1.5,      -1.5,
     2.5, -3,   -0.0, 1e-30, 1e10, -1e10, 1e300, kEndless, -kEndless, kNoNumber});
constexpr std::size_t kSpreadTrials = 64;

/// The first two parameters take every pair of awkward values. The others draw theirs.
std::vector<double> trial_arguments(std::size_t arity) {
  std::minstd_rand random(1);
  std::vector<double> all;
  const std::size_t size = kAwkward.size();
  for (std::size_t trial = 0; trial < (arity > 1 ? size * size : size); ++trial) {
    for (std::size_t p = 0; p < arity; ++p)
      all.push_back(kAwkward[(p == 0 ? trial : p == 1 ? trial / size : random()) % size]);
  }
  for (std::size_t i = 0; i < kSpreadTrials * arity; ++i) {
    const double digits = static_cast<double>(random() % 2001) - 1000;
    all.push_back(digits / std::pow(10, random() % 5));
  }
  return all;
}

bool agree(double a, double b) {
  if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::abs(a - b) <= 1e-12 * std::abs(a) + std::numeric_limits<double>::min();
}

}  // namespace

DeclaredFormula::DeclaredFormula(Declaration declaration) : declaration_(std::move(declaration)) {
  const runtime::DefaultFloatMode mode;
  const std::size_t arity = declaration_.parameters.size();
  arguments_ = trial_arguments(arity);
  const auto count = static_cast<std::int64_t>(arguments_.size() / arity);
  Inputs columns;
  std::vector<std::string> elements;
  for (std::size_t p = 0; p < arity; ++p) {
    columns.emplace_back(fmt::format("column{}", p),
                         View(&arguments_[p], {count}, {static_cast<std::int64_t>(arity)}));
    elements.push_back(columns.back().name() + "[row]");
  }
  const Array values =
      interpreting_engine()
          .with_definitions(Definitions().add_functions("declared" + declaration_.text()))
          .eval(fmt::format("1.0*declared({})", fmt::join(elements, ", ")), {{"row", range(count)}},
                columns, {.device = Device::cpu()});
  if (values.dtype() != DType::Float64 || values.shape() != Shape{count})
    api::refuse("a callback gives one real number, and {} does not",
                api::in_quotes(declaration_.formula));
  values_ = values.to_vector<double>();
}

void DeclaredFormula::check(const MuCallback& callback) const {
  const runtime::DefaultFloatMode mode;
  // A host may declare the same for each of many parsers. A sample then tells whether another
  // function has come to that address, as a plugin's may.
  const std::size_t stride = last_passed_ == callback.function ? 16 : 1;
  for (std::size_t trial = 0; trial < values_.size(); trial += stride) {
    const double* arguments = &arguments_[trial * declaration_.parameters.size()];
    std::string outcome;
    try {
      const double value = call_on_array(callback, arguments);
      if (agree(value, values_[trial])) continue;
      outcome = fmt::format("gives {}", value);
    } catch (...) {
      outcome = "throws";
    }
    std::vector<std::string> at;
    for (const std::string& name : declaration_.parameters)
      at.push_back(fmt::format("{} = {}", name, *arguments++));
    api::refuse("the callback is not {}: at {} it {}, where that formula gives {}",
                api::in_quotes(declaration_.formula), fmt::join(at, ", "), outcome, values_[trial]);
  }
  last_passed_ = callback.function;
}

}  // namespace gridjit::muparser
