#include "engine/passes/derivatives/activity.hpp"

#include <algorithm>
#include <cmath>

#include "engine/hir/traversal.hpp"

namespace gridjit::passes {

Activity::Activity(Derivation& d, std::span<const Id> roots, std::span<const Id> moved,
                   const LoopTangents& loops)
    : variables(moved), d_(d) {
  std::vector<Id> pending;
  const auto uses_of = [&](Id id) -> std::pmr::vector<Use>& {
    const auto [found, is_new] = users_.try_emplace(id);
    if (is_new && d.is_active(id)) pending.push_back(id);
    return found->second;
  };
  for (const Id root : roots) uses_of(root);
  while (!pending.empty()) {
    const Active entry = d.at(pending.back());
    pending.pop_back();
    if (std::ranges::all_of(variables, [&](Id by) { return d.binds(entry, by); })) continue;
    if (const auto state = loops.state_of.find(entry.id); state != loops.state_of.end())
      uses_of(state->second).push_back({entry.id, false});
    for (std::size_t i = 0; i < entry.sources.size(); ++i)
      uses_of(entry.sources[i])
          .push_back({entry.id, entry.is_flat || (entry.op == Op::Choice && i == 0)});
  }
  d.spend(users_.size() / 16);
  moving_ = spread({variables.begin(), variables.end()}, true);
  sliding_ = spread({variables.begin(), variables.end()}, false);
  for (const Id id : moving_) {
    const hir::Node& node = d[id];
    if (hir::is_flat(d.module.graph, node) || node.is(frontend::Operator::Modulo) ||
        node.calls("fmod copysign") || (node.op == Op::Choice && moves(node.operands[0])) ||
        d.half_jumps.contains(id))
      pending.push_back(id);
  }
  rough_ = spread(pending, true);
  hiding_ = spread(kinked_reductions(d), true);
}

std::vector<Id> Activity::kinked_reductions(Derivation& d) const {
  std::vector<Id> reductions;
  std::vector<Id> corners;
  for (const Id id : moving_) {
    const hir::Node& node = d[id];
    if (node.op == Op::Component) reductions.push_back(id);
    if (node.op == Op::Norm || node.calls("abs hypot sqrt cbrt asin acos acosh") ||
        (node.is(frontend::Operator::Power) &&
         std::fmod(d.literal_of(node.operands[1]).value_or(0.5), 1) != 0) ||
        (node.op == Op::Component && d[node.operands[0]].function().total == ir::Total::Extreme))
      corners.push_back(id);
  }
  if (reductions.empty()) return {};
  const std::set<Id> kinked = spread(corners, true);
  std::erase_if(reductions, [&](Id id) { return !kinked.contains(id) && !is_rough(id); });
  return reductions;
}

std::set<Id> Activity::spread(std::vector<Id> pending, bool passes_steps) const {
  std::set<Id> reached;
  while (!pending.empty()) {
    const auto found = users_.find(pending.back());
    pending.pop_back();
    if (found == users_.end() || !reached.insert(found->first).second) continue;
    for (const Use& use : found->second) {
      if (passes_steps || !use.is_flat) pending.push_back(use.user);
    }
  }
  return reached;
}

std::set<Id> Activity::parts_of(std::span<const Id> roots, bool as_written) const {
  std::set<Id> parts;
  hir::walk({roots.begin(), roots.end()}, [&](Id id) -> std::span<const Id> {
    if (!d_.is_active(id)) return {};
    parts.insert(id);
    const Active entry = d_.at(id);
    return as_written && entry.op == Op::Derivative ? entry.operands.last(2).first(1)
                                                    : entry.local_sources();
  });
  return parts;
}

}  // namespace gridjit::passes
