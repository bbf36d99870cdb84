// The part of Translator that keeps a host's functions out of the long reductions and the loops
// that a point does not take.
#include <gridjit/error.hpp>

#include "engine/fuse/guards.hpp"
#include "engine/fuse/loop_body.hpp"
#include "engine/fuse/loop_guards.hpp"
#include "engine/fuse/translator.hpp"

namespace gridjit::fuse {

using ir::NodeId;
using ir::Op;

/// A long reduction is a step of its own, which knows nothing of the choices round its uses. So if
/// it calls the host, each side of a choice gets a copy with a *mask*: a step before it finds
/// whether any point that shares a result takes that side. `x > 1 ? sum(f(u[j]) for j) : 0` becomes
/// `m = any(x > 1); s = sum(m ? f(u[j]) : 0 for j); x > 1 ? s : 0`.
void Translator::guard_reductions(std::span<NodeId> roots) {
  std::map<std::pair<std::size_t, NodeId>, std::size_t> tasks;
  const auto is_awaited = [](const ir::Node& node) { return node.op == Op::Awaited; };
  guard_each(step_.graph, roots, is_awaited, [&](const ir::Node& node) {
    const NodeId guard = node.slots[0];
    if (step_.graph[guard].op == Op::Constant && !step_.is_zero(guard)) return node.slots[1];
    const LongReduction& reduction = awaited_[ir::high_of(node.payload)];
    const auto [entry, is_new] = tasks.try_emplace({ir::high_of(node.payload), guard});
    if (is_new) entry->second = add_masked(reduction, guard);
    return load_result(reduction, entry->second, ir::low_of(node.payload));
  });
}

std::size_t Translator::add_masked(const LongReduction& reduction, NodeId guard) {
  constexpr std::size_t kMostTasks = 100'000;
  Passes& passes = cutting_.passes;
  if (passes.tasks.size() > kMostTasks) {
    throw Error(ErrorKind::Limit,
                "the formula has too many reductions once each branch has its own calls of native "
                "functions; the limit is 100,000");
  }
  ir::IndexSet sharing = 0;
  for (std::size_t i = 0; i < step_.variables().size(); ++i) {
    if (std::ranges::count(reduction.kept, step_.variables()[i]) == 0) sharing |= ir::only(i);
  }
  const std::size_t mask = passes.add(
      step_.reduce_part({guard}, {{ir::Fold::Greatest, 0}}, sharing & step_.graph[guard].indices));
  ++cutting_.depth;
  const std::size_t masked = add_reduction(reduction, mask).value_or(mask);
  --cutting_.depth;
  passes.tasks[mask].follows_mask = passes.tasks[masked].follows_mask = true;
  return masked;
}

std::vector<NodeId> Translator::close_guarded(const ir::Recurrence& loop) {
  return program_.natives.empty() ? close_loop(step_, loop) : close_loop_with_guards(step_, loop);
}

}  // namespace gridjit::fuse
