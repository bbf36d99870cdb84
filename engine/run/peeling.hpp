// Loop peeling. `u[wrap(i+1)]`, `u[clamp(i+1)]` and `i < n ? u[i+1] : 0` need a gather only at the
// edges of their box. Everywhere else they are `u[i+1]`, which a task's *interior* loads plainly.
#pragma once

#include <functional>
#include <optional>

#include "engine/run/arguments.hpp"

namespace gridjit::run {

/// By index of `interior`: the part of `box`, counted from its start, in which every access is in
/// bounds. Nothing if that is too small a part to pay for another kernel.
std::optional<Box> find_interior(const Job& job, const fuse::Task& interior, const Box& box);

/// Calls `visit` with a part of `inner` for the `interior`, and then with the parts of `whole` that
/// lie round it.
void peel(const step::Step& inner_step, step::Work inner, const step::Step& whole_step,
          const step::Work& whole, const Box& interior,
          const std::function<void(bool is_interior, const step::Work&)>& visit);

}  // namespace gridjit::run
