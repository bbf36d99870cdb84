#include "engine/ir/program.hpp"

#include <algorithm>
#include <stdexcept>

namespace gridjit::ir {

std::size_t Program::scope_binding(std::size_t scope, IndexSet indices) const {
  while ((scopes[scope].bound & indices) == 0) {
    const std::optional<std::size_t> parent = scopes[scope].parent;
    if (!parent) break;
    scope = *parent;
  }
  return scope;
}

std::optional<std::size_t> Program::find_variable(std::size_t scope, std::size_t index) const {
  for (const std::size_t variable : scopes[scope_binding(scope, only(index))].variables) {
    if (variables[variable].index == index) return variable;
  }
  return std::nullopt;
}

std::size_t Program::child_scope(std::size_t parent, std::size_t reduction) const {
  for (const std::size_t child : scopes[parent].children) {
    if (scopes[child].reduction == reduction) return child;
  }
  throw std::logic_error("gridjit: this reduction has no scope here");
}

std::size_t slot_of(std::vector<Parameter>& parameters, const Parameter& parameter) {
  const auto slot =
      static_cast<std::size_t>(std::ranges::find(parameters, parameter) - parameters.begin());
  if (slot == parameters.size()) parameters.push_back(parameter);
  return slot;
}

}  // namespace gridjit::ir
