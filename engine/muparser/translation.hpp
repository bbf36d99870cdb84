// Rewrites muparser's bytecode as a gridjit formula.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include <gridjit/definitions.hpp>
#include <gridjit/operands.hpp>

#include "engine/muparser/vocabulary.hpp"

namespace gridjit::muparser {

/// A token's variable or constant, which a translation takes as an argument.
struct Parameter {
  enum class Kind : char { Variable = 'v', Value = 'c', Factor = 'k' };

  [[nodiscard]] std::string name() const { return static_cast<char>(kind) + std::to_string(place); }
  /// Where it lies, in any formula of the translation's shape.
  [[nodiscard]] const double* address_in(const MuFormula& formula) const;

  Kind kind;
  std::size_t place;  ///< Of the token.
};

/// Whose functions a translation calls, where gridjit's have other bits than muparser's.
enum class Functions : std::uint8_t { Gridjit, Muparser };

/// It serves every formula of one shape. Every value gets a local of its own, so nothing nests, and
/// no name of the host's appears.
struct Translation {
  /// The results, and then the assigned values.
  [[nodiscard]] std::string as_vector() const;
  /// The parameters, with their present values in `formula`.
  [[nodiscard]] Inputs scalars_of(const MuFormula& formula) const;

  std::string statements{};
  Definitions definitions{};
  std::vector<Parameter> parameters{};
  /// The places of the opaque calls. That at 7 goes to f7, which is not among the definitions.
  std::vector<std::size_t> calls{};
  std::vector<std::string> results{};
  std::map<std::size_t, std::string> assigned{};  ///< By the variable's first use.
};

/// It throws an Error whose cause says why, if there is no translation.
Translation translate(const MuFormula& formula, const Vocabulary& vocabulary, Functions functions);

}  // namespace gridjit::muparser
