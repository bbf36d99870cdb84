// Checks that the muparser which a host has linked means by its bytecode what we take it to. It is
// part of gridjit/muparser.hpp, and no interface of its own.
#pragma once

#include <gridjit/detail/muparser_bytecode.hpp>
#include <gridjit/engine.hpp>

namespace gridjit::detail {

/// The bytecode is no stable interface, and versions of muparser have changed what a function
/// means. This formula has every operation that MuTranslator knows, at ties where those could
/// differ. The interpreter evaluates its translation, so nothing is compiled.
inline bool mu_trial_agrees() try {
  double x = 0.5;
  double y = -2.5;
  double z = 0;
  mu::Parser parser;
  for (const auto& [name, variable] : {std::pair("x", &x), {"y", &y}, {"z", &z}})
    parser.DefineVar(name, variable);
  parser.SetArgSep(';');  // The decimal mark is shared by all parsers, and may be a comma.
  parser.SetExpr(
      "y^2; y^3; y^4; 3*y + 2; x^y; x*y - x/y + 7; -y; +y; x < x; x <= x; y < x; x > y; x >= x;"
      "x == y; x != y; x && z; x || z; z ? x : y; y ? x : y; sin(x); cos(x); tan(x); asin(x);"
      "acos(x); atan(x); sinh(x); cosh(x); tanh(x); asinh(x); acosh(y*y); atanh(x); log(x); ln(x);"
      "log2(x); log10(x); exp(x); sqrt(x); abs(y); rint(x); rint(y); sign(y); sign(z); atan2(x; y);"
      "min(x; y); max(x; y); sum(x; y); avg(x; y); (z = x) + z");
  int count = 0;
  const double* expected = parser.Eval(count);
  z = 0;
  const MuTranslation own = MuTranslator(parser, false).run();
  if (!own.problem.empty() || !own.calls.empty()) return false;
  Inputs inputs;
  for (const double* variable : own.variables)
    inputs.emplace_back("v" + std::to_string(inputs.size()), *variable);
  const std::vector<double> found =
      Engine({.disk_cache_bytes = 0, .cpu_target = "interpreter"})
          .eval(own.as_vector(), {}, inputs, {.device = Device::cpu()})
          .to_vector<double>();
  return std::ssize(found) == count + 1 &&
         std::equal(expected, expected + count, found.begin(),
                    [](double a, double b) { return std::abs(a - b) < 1e-12; });
} catch (const mu::ParserError&) {
  return false;
} catch (const Error&) {
  return false;
}

/// It tries once for each process.
inline bool mu_passes_trial() {
  static const bool passes = mu_trial_agrees();
  return passes;
}

}  // namespace gridjit::detail
