#include "engine/muparser/trial.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "engine/muparser/shape.hpp"
#include "engine/muparser/threaded_code.hpp"
#include "engine/muparser/translation.hpp"
#include "runtime/float_mode.hpp"

namespace gridjit::muparser {
namespace {

/// Every operation, at ties where those could differ. At x = 0.1, 10*x - 1 is 0 unless it is fused.
constexpr const char* kOperations =
    "x^2; x^3; x^4; 10*x - 1; x^y; x*y - x/y; -y; x < x; x <= x; y < x; x > y; x >= x; x == y;"
    "x != y; x && z; x || z; z ? x : y; y ? x : y; (z = x) + z;";

constexpr const char* kFunctions =
    "+y; sin(x); cos(x); tan(x); asin(x); acos(x); atan(x); sinh(x); cosh(x); tanh(x); asinh(x);"
    "acosh(y*y); atanh(x); log(x); ln(x); log2(x); log10(x); exp(x); sqrt(x); abs(y); rint(x*5);"
    "rint(y); sign(y); sign(x - x); atan2(x; y); min(x; y); max(x; y); sum(x; y); avg(x; y)";

constexpr std::array kTrialPoint{0.1, -2.5, 0.0};

std::vector<Builtin> known_builtins() {
  std::vector<Builtin> all{{"-", "-@", true},
                           {"+", "@", true},
                           {"sqrt", "sqrt(@)", true},
                           {"abs", "@>=0?@:-@", true},
                           {"rint", "floor(@+0.5)", true},
                           {"sign", "1.0*(@<0?-1:@>0)", true},
                           {"min", "$<@?$:@", true},
                           {"max", "@<$?$:@", true},
                           {"sum", "@+$", true},
                           {"avg", "@+$", true},
                           {"asinh", "log(@+sqrt(@*@+1))", false},
                           {"acosh", "log(@+sqrt(@*@-1))", false},
                           {"atanh", "0.5*log((1+@)/(1-@))", false},
                           {"atan2", "atan2(@,$)", false}};
  for (const std::string name : {"sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh",
                                 "tanh", "log", "ln", "log2", "log10", "exp"})
    all.push_back({name, name + "(@)", false});
  return all;
}

std::unique_ptr<Dialect> try_operations(const detail::MuSource& source) {
  const runtime::DefaultFloatMode mode;
  std::array point = kTrialPoint;
  const detail::MuTrial trial =
      source.try_text((std::string(kOperations) + "z").c_str(), point.data());
  auto dialect = std::make_unique<Dialect>();
  if (!problem_of(trial.formula).empty()) return dialect;
  for (const Builtin& builtin : known_builtins()) {
    if (const auto found = trial.functions.find(builtin.name); found != trial.functions.end())
      dialect->builtins.emplace(found->second.function, builtin);
  }
  for (const bool fuses : {false, true}) {
    point = kTrialPoint;
    dialect->fuses = fuses;
    std::vector<double> stack(trial.results.size() + 1);
    const detail::MuEntry entry{.stack = &stack, .result_count = trial.formula.result_count};
    const std::unique_ptr<Runner> code = make_threaded_code(trial.formula, {dialect.get()}, entry);
    stack.back() = code->run(code->state, 0);
    dialect->has_known_operations = std::ranges::equal(std::span(stack).subspan(1), trial.results);
    if (dialect->has_known_operations) break;
  }
  return dialect;
}

bool try_translation(const detail::MuSource& source, const Dialect& dialect) try {
  const runtime::DefaultFloatMode mode;
  std::array point = kTrialPoint;
  const detail::MuTrial trial =
      source.try_text((std::string(kOperations) + kFunctions).c_str(), point.data());
  point = kTrialPoint;
  if (!problem_of(trial.formula).empty()) return false;
  const Translation own = translate(trial.formula, {&dialect}, Functions::Gridjit);
  std::vector<double> found =
      interpreting_engine()
          .eval(own.as_vector(), {}, own.scalars_of(trial.formula), {.device = Device::cpu()})
          .to_vector<double>();
  found.resize(found.size() - own.assigned.size());
  return std::ranges::equal(found, trial.results,
                            [](double a, double b) { return std::abs(a - b) < 1e-12; });
} catch (const Error&) {
  return false;
}

}  // namespace

// Neither takes a lock, which a fork could leave held. Threads that race find the same.
const Dialect& find_dialect(const detail::MuSource& source) {
  const Dialect* known = source.dialect().load();
  if (known != nullptr) return *known;
  std::unique_ptr<Dialect> made = try_operations(source);
  return source.dialect().compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

bool translations_agree(const detail::MuSource& source) {
  using enum Dialect::Verdict;
  const Dialect& dialect = find_dialect(source);
  if (dialect.translation == Untried)
    dialect.translation =
        dialect.has_known_operations && try_translation(source, dialect) ? Agrees : Differs;
  return dialect.translation == Agrees;
}

Engine interpreting_engine() {
  return Engine({.disk_cache_bytes = 0, .cpu_target = "interpreter"});
}

}  // namespace gridjit::muparser
