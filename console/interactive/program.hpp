// The statements of one entry, taken together.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <gridjit/engine.hpp>

#include "interactive/workspace.hpp"

namespace gridjit::console {

/// The statements in the order written, but each after any below it that it needs.
std::vector<Statement> in_running_order(std::vector<Statement> statements,
                                        const Workspace& workspace);

/// The names that are indices somewhere in `statements`.
std::set<std::string> indices_in(const std::vector<Statement>& statements);

struct LoadedFormula {
  std::vector<SharedDefinition> definitions{};
  std::optional<Statement> result{};
  /// The names whose earlier values some statements keep, where typed lines would follow them.
  std::set<std::string> kept{};
};

/// Adds the definitions of a formula with the meaning that the language gives them, or throws and
/// changes nothing.
LoadedFormula load_formula(const Engine& engine, Workspace& workspace,
                           std::vector<Statement> statements);

}  // namespace gridjit::console
