// Makes definitions of statements, and refuses those that could not be used.
#pragma once

#include <set>
#include <string>

#include <gridjit/engine.hpp>

#include "interactive/workspace.hpp"

namespace gridjit::console {

/// Links the names of `statement` to the workspace as it stands.
Definition link(const Engine& engine, const Workspace& workspace, Statement statement);

/// Adds a statement that is no expression, or throws and changes nothing. It may leave `indices`
/// free, besides those in its own subscripts.
SharedDefinition define(const Engine& engine, Workspace& workspace, Statement statement,
                        const std::set<std::string>& indices);

}  // namespace gridjit::console
