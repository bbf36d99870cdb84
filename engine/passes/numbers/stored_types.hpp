// Chooses the dtype of an array that the program stores, from what its statements put into it.
//
// The dtypes form a chain: bool, then int64 or uint64, then real. The first statement decides, and
// a later one that needs more invalidates it. Literals and scalars alone are real, but they count
// as integers until that is clear, so that `v[i] = 0; v[i] += k[i]` stays exact.
#pragma once

#include <vector>

#include "engine/passes/numbers/expander.hpp"
#include "engine/passes/numbers/program_builder.hpp"

namespace gridjit::passes {

/// For the Store that makes this `version` of its array. Returns whether the first has become
/// stale. If the caller has chosen the dtype, it refuses a value that would be lost in it.
bool choose_dtype(ProgramBuilder& out, Formats& formats, const hir::Node& store,
                  std::size_t version);

/// Once all statements are in, it makes real the results that got no true integer, and returns
/// their first Stores.
std::vector<hir::Id> settle_dtypes(const hir::Module& module, Formats& formats);

hir::Id first_store(const hir::Module& module, std::size_t buffer);

}  // namespace gridjit::passes
