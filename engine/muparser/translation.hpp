// Rewrites muparser's bytecode as a gridjit formula.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include <gridjit/operands.hpp>
#include <gridjit/definitions.hpp>

#include "engine/muparser/vocabulary.hpp"

namespace gridjit::muparser {

/// Something of a token's that a translation takes as an argument.
struct Parameter {
  enum class Kind : char {
    Variable = 'v',
    Value = 'c',
    Factor = 'k',
    Address = 'q',   ///< Of the variable, as the bits of a double.
    Callback = 'p',  ///< The address of its MuCallback, likewise.
  };

  [[nodiscard]] std::string name() const { return static_cast<char>(kind) + std::to_string(place); }
  /// Where a variable or a constant lies, in any formula of the translation's shape.
  [[nodiscard]] const double* address_in(const MuFormula& formula) const;

  Kind kind;
  std::size_t place;  ///< Of the token.
};

struct Style {
  /// Whether it calls muparser's own functions wherever gridjit's have other bits.
  bool keeps_bits = false;
  /// Whether callbacks are called as often and in the order that muparser calls them. Each then
  /// first takes the call before, and its address or 0 if its side is not taken. So none is moved,
  /// merged or dropped. A variable that follows a callback is read by a call in the same chain, so
  /// `set(1) + x` becomes `t0 = f1(0, p1, c0); t1 = g(t0, q2); t0 + t1`. Otherwise the caller
  /// defines f1, and it takes just its arguments.
  bool orders_calls = false;
};

/// It serves every formula of one shape. Every value gets a local of its own, so nothing nests, and
/// no name of the host's appears.
struct Translation {
  /// The last callback, if there is one, then the results, and then the assigned values.
  [[nodiscard]] std::string as_vector() const;
  /// The parameters, with their present values in `formula`.
  [[nodiscard]] Inputs scalars_of(const MuFormula& formula) const;

  std::string statements{};
  Definitions definitions{};
  std::vector<Parameter> parameters{};
  std::vector<std::size_t> calls{};  ///< The places of the opaque ones.
  std::string last_call = "0";
  std::vector<std::string> results{};
  std::map<std::size_t, std::string> assigned{};  ///< By the variable's first use.
};

/// It throws an Error whose cause says why, if there is no translation.
Translation translate(const MuFormula& formula, const Vocabulary& vocabulary, Style style);

}  // namespace gridjit::muparser
