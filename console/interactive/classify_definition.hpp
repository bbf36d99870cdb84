// Makes definitions of statements, and refuses those that could not be used.
//
// The same form may be any of several kinds, by what stands in the workspace. `k = 2` is a scalar,
// which is computed at once, and `f = k*x` a formula, which follows `k`. `v[i] = 2*u[i]` starts an
// array; `v[0] = 0` after it goes on with that array, and `u[0] = 0` updates a copy of a file's.
#pragma once

#include <set>
#include <string>

#include <gridjit/engine.hpp>

#include "interactive/workspace.hpp"

namespace gridjit::console {

/// Links the names of `statement` to the workspace as it stands. Throws its error, if it has one.
Definition link_names(const Workspace& workspace, Statement statement);

/// Adds a statement that is no expression, or throws and changes nothing. It may leave `indices`
/// free, besides those in its own subscripts.
SharedDefinition define(const Engine& engine, Workspace& workspace, Statement statement,
                        const std::set<std::string>& indices);

}  // namespace gridjit::console
