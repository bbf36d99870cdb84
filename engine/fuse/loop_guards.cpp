#include "engine/fuse/loop_guards.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <gridjit/error.hpp>

#include "engine/fuse/guards.hpp"
#include "engine/fuse/loop_body.hpp"

namespace gridjit::fuse {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Type;

/// What does not depend on the state is computed before the loop. So for each such *invariant* that
/// calls the host, this finds its *need*, the condition under which an iteration uses it.
///
/// If the need is invariant too, it joins the loop's own condition at the first state, in a choice
/// before the loop: `repeat n while v > 1 { v = v - f(x) }` takes `n > 0 and v > 1 ? f(x) : 0`.
/// Otherwise the first iteration that needs the value makes the call, and keeps it as state:
/// `v = v > 1 ? f(x) : v + 1` takes `is_known ? known : f(x)`. A long reduction is a step of its
/// own, and cannot wait for an iteration. For that a *probe* runs first: the same loop, which stops
/// at the first need and tells whether there was one.
class InvariantGuarder {
 public:
  using Nodes = std::set<NodeId>;

  InvariantGuarder(StepBuilder& step, ir::Recurrence loop, Nodes settled)
      : step_(step), graph_(step.graph), loop_(std::move(loop)), settled_(std::move(settled)) {}

  std::vector<NodeId> run() && {
    const std::size_t count = loop_.state.size();
    for (Nodes results = next_reduction(); !results.empty(); results = next_reduction())
      settle(results);
    const Copies for_nexts = guard_calls(nexts_of(loop_), at_first(loop_.condition));
    for (std::size_t slot = 0; slot < count; ++slot)
      loop_.state[slot].next = for_nexts.at(loop_.state[slot].next);
    loop_.condition = guard_calls({loop_.condition}, at_first(truth(true))).at(loop_.condition);
    std::vector<NodeId> finals = close_loop(step_, loop_);
    finals.resize(count);
    return finals;
  }

 private:
  using Copies = std::map<NodeId, NodeId>;
  using State = ir::Recurrence::State;

  NodeId truth(bool value) { return graph_.constant(Type::Bool, value ? 1 : 0); }
  NodeId both(NodeId a, NodeId b) { return step_.select(a, b, truth(false)); }
  NodeId either(NodeId a, NodeId b) {
    return a == b || step_.is_zero(b) ? a : step_.select(a, truth(true), b);
  }
  NodeId zero_like(NodeId id) { return graph_.constant(graph_[id].type, 0); }
  NodeId new_state(Type type) {
    return graph_.add(Op::Carried, type, {}, graph_.size(), ir::kVarying);
  }

  static std::vector<NodeId> nexts_of(const ir::Recurrence& loop) {
    std::vector<NodeId> nexts;
    for (const State& state : loop.state) nexts.push_back(state.next);
    return nexts;
  }

  /// Those of a whole iteration.
  static std::vector<NodeId> roots_of(const ir::Recurrence& loop) {
    std::vector<NodeId> roots = nexts_of(loop);
    roots.push_back(loop.condition);
    return roots;
  }

  /// The roots and all that they use, short of what is settled. Operands come first.
  [[nodiscard]] Nodes nodes_of(std::vector<NodeId> pending) const {
    Nodes found;
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (!settled_.contains(id) && found.insert(id).second)
        std::ranges::copy(graph_[id].slots, std::back_inserter(pending));
    }
    return found;
  }

  /// Those of `nodes` that are a `source` or depend on one.
  template <class Predicate>
  [[nodiscard]] Nodes following(const Nodes& nodes, Predicate source) const {
    Nodes found;
    for (const NodeId id : nodes) {
      if (source(id) ||
          std::ranges::any_of(graph_[id].slots, [&](NodeId in) { return found.contains(in); }))
        found.insert(id);
    }
    return found;
  }

  [[nodiscard]] Nodes varying_among(const Nodes& nodes) const {
    return following(
        nodes, [&](NodeId id) { return std::ranges::count(loop_.state, id, &State::carried) > 0; });
  }
  [[nodiscard]] bool varies(NodeId id) const { return !varying_among(nodes_of({id})).empty(); }

  /// Adds to `copies` what `roots` become once its keys are replaced. With an `anchor`, every call
  /// seems to depend on that.
  Copies copy(const std::vector<NodeId>& roots, Copies copies, std::optional<NodeId> anchor = {}) {
    for (const NodeId id : settled_) copies.try_emplace(id, id);
    for (const NodeId id : nodes_of(roots)) {
      if (copies.contains(id)) continue;
      ir::Node node = graph_[id];
      for (NodeId& operand : node.slots) operand = copies.at(operand);
      if (anchor && calls_native(node)) node.slots[0] = *anchor;
      copies[id] = graph_.add(node);
    }
    return copies;
  }

  ir::Recurrence replaced(ir::Recurrence loop, Copies copies) {
    copies = copy(roots_of(loop), std::move(copies));
    for (State& state : loop.state) state.next = copies.at(state.next);
    loop.condition = copies.at(loop.condition);
    return loop;
  }

  /// Whether there is a first iteration, and `condition` holds in it.
  NodeId at_first(NodeId condition) {
    Copies firsts;
    for (const State& state : loop_.state) firsts[state.carried] = state.first;
    return both(step_.apply(Op::Less, step_.whole(0), loop_.count),
                copy({condition}, std::move(firsts)).at(condition));
  }

  /// Whether `roots` use one of `wanted`, by way of `users`. It asks the choices in the order of
  /// the iteration, so it makes no call that the iteration does not, and is decided before it uses
  /// one itself.
  NodeId need_of(const Nodes& wanted, const std::vector<NodeId>& roots, const Nodes& users) {
    Copies needs;
    for (const NodeId id : wanted) needs[id] = truth(true);
    const NodeId never = truth(false);
    const auto need = [&](NodeId id) { return needs.contains(id) ? needs.at(id) : never; };
    for (const NodeId id : users) {
      const ir::Node node = graph_[id];
      NodeId always = need(id);
      std::array by_condition{never, never};
      for (std::size_t i = 0; i < node.arity(); ++i) {
        NodeId& own =
            i > 0 && node.is_choice() ? by_condition.at(node.condition_for(i) ? 1 : 0) : always;
        own = either(own, need(node.slots[i]));
      }
      if (node.is_choice())
        always = either(always, step_.select(node.slots[0], by_condition[1], by_condition[0]));
      needs[id] = always;
    }
    NodeId total = never;
    for (const NodeId root : roots) total = either(total, need(root));
    return total;
  }

  /// The results of one long reduction that calls the host, and is not settled.
  [[nodiscard]] Nodes next_reduction() const {
    Nodes results;
    for (const NodeId id : nodes_of(roots_of(loop_))) {
      if (graph_[id].op == Op::Awaited &&
          (results.empty() ||
           ir::high_of(graph_[id].payload) == ir::high_of(graph_[*results.begin()].payload)))
        results.insert(id);
    }
    return results;
  }

  void settle(const Nodes& results) {
    const Nodes nodes = nodes_of(roots_of(loop_));
    const NodeId by_condition = need_of(results, {loop_.condition}, nodes);
    const NodeId by_nexts = need_of(results, nexts_of(loop_), nodes);
    const NodeId need = either(by_condition, both(loop_.condition, by_nexts));
    const NodeId is_needed =
        varies(by_condition) || varies(by_nexts) ? probe(results, need) : at_first(need);
    Copies values;
    for (const NodeId id : results) values[id] = step_.select(is_needed, id, zero_like(id));
    loop_ = replaced(loop_, values);
    for (const auto& [id, value] : values) settled_.insert(value);
  }

  NodeId probe(const Nodes& results, NodeId need) {
    constexpr std::size_t kMostNodes = 400'000;
    if (graph_.size() > kMostNodes) {
      throw Error(ErrorKind::Limit,
                  "too many reductions that call native functions depend on choices in one loop; "
                  "assign them to arrays before the loop");
    }
    ir::Recurrence own = loop_;
    for (State& state : own.state) state.next = step_.select(need, state.carried, state.next);
    const NodeId is_found = new_state(Type::Bool);
    own.state.push_back({is_found, truth(false), need});
    own.condition = step_.select(is_found, truth(false), either(need, own.condition));
    Copies zeros;
    for (const NodeId id : results) zeros[id] = zero_like(id);
    return InvariantGuarder(step_, replaced(own, zeros), settled_).run().back();
  }

  /// Returns what `roots` become. The first iteration computes them where `is_reached`.
  Copies guard_calls(std::vector<NodeId> roots, NodeId is_reached) {
    const Nodes nodes = nodes_of(roots);
    const Nodes varying = varying_among(nodes);
    const Nodes calling = following(nodes, [&](NodeId id) { return calls_native(graph_[id]); });
    Nodes used(roots.begin(), roots.end());
    for (const NodeId id : varying) used.insert(graph_[id].slots.begin(), graph_[id].slots.end());

    Copies values;
    std::vector<State> added;
    for (const NodeId id : used) {
      if (varying.contains(id) || !calling.contains(id)) continue;
      const NodeId need = need_of({id}, roots, varying);
      if (!varies(need)) {
        values[id] = step_.select(both(is_reached, need), id, zero_like(id));
        continue;
      }
      const NodeId is_known = new_state(Type::Bool);
      const NodeId known = new_state(graph_[id].type);
      values[id] = step_.select(is_known, known, copy({id}, {}, is_known).at(id));
      added.push_back({is_known, truth(false), either(is_known, need)});
      added.push_back({known, zero_like(id), step_.select(need, id, known)});
    }
    for (const State& state : added) roots.push_back(state.next);
    values = copy(roots, std::move(values));
    for (const State& state : added)
      loop_.state.push_back({state.carried, state.first, values.at(state.next)});
    return values;
  }

  StepBuilder& step_;
  ir::Graph& graph_;
  ir::Recurrence loop_;
  Nodes settled_;  ///< Results of reductions, each under the choice that it needs.
};

}  // namespace

std::vector<NodeId> close_loop_with_guards(StepBuilder& step, const ir::Recurrence& loop) {
  return InvariantGuarder(step, loop, {}).run();
}

}  // namespace gridjit::fuse
