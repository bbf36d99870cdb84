// Runs a call, and plans it only if its formula has not had one like it lately.
//
// The second call with a CallKey is recorded. Later ones skip the checks of names and types, bounds
// inference and the runner: they allocate their results, and play the recording with their own
// addresses, scalars and seed. Only if ranges or proofs depend on scalars are those evaluated anew.
// `v[i] = a*u[i + k]` replays for any a and any u of one shape, until k changes. Whatever a replay
// cannot vouch for goes the ordinary way, which also words every refusal of an argument.
#pragma once

#include <vector>

#include "engine/api/call.hpp"
#include "engine/api/call_key.hpp"

namespace gridjit::api {

/// All calls of one formula have the same `toolchain`.
std::vector<Result> run_call(const Formula& formula, const Axes& axes, const Inputs& inputs,
                             const Options& options, const backends::Toolchain& toolchain);

// Its two halves, for a caller who keeps replays itself, and gives an out for each result.

/// Null if the call cannot be replayed.
std::shared_ptr<Replay> run_and_record(const Call& call, const CallKey& key, const Inputs& inputs,
                                       const Target& target, const backends::Toolchain& toolchain);
/// `key` is the recorded call's. False if this one must be planned after all.
bool run_again(Replay& replay, const Formula& formula, const CallKey& key, const Inputs& inputs,
               const Options& options, const Target& target);

}  // namespace gridjit::api
