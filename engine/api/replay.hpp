// Runs a call, and plans it only if its formula has not had one like it lately.
//
// The second call with a CallKey is recorded. Later ones skip the checks of names and types, bounds
// inference and the runner: they allocate their results, and play the recording with their own
// addresses, scalars and seed. Only if ranges or proofs depend on scalars are those evaluated anew.
// `v[i] = a*u[i + k]` replays for any a and any u of one shape, until k changes. Whatever a replay
// cannot vouch for goes the ordinary way, which also words every refusal of an argument.
#pragma once

#include <vector>

#include "engine/api/formula.hpp"

namespace gridjit::api {

/// All calls of one formula have the same `toolchain`.
std::vector<Result> run_call(const Formula& formula, const Axes& axes, const Inputs& inputs,
                             const Options& options, const backends::Toolchain& toolchain);

}  // namespace gridjit::api
