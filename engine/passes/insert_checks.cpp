// Run-time checks. A subscript that no call can check beforehand, an integer that may overflow and
// a `max` that may lack terms each get an error value, which is positive where they fail. Error
// values pass through the same choices, reductions and loops as the data, so `i > 0 ? u[i-1] : 0`
// reports nothing at i = 0, and a check whose value goes unused costs nothing. A max-reduction over
// a statement's error value runs before its real kernel, which is why that kernel never traps.
#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_set>

#include "engine/ir/intervals.hpp"
#include "engine/passes/passes.hpp"

namespace gridjit::passes {
namespace {

class CheckInserter {
 public:
  CheckInserter(ir::Program& program, const ir::Assignment& assignment)
      : program_(program), graph_(program.graph), assignment_(assignment) {
    for (std::size_t s = assignment.scope + 1;
         s < program.scopes.size() && program.scopes[s].parent; ++s) {
      const ir::Scope& scope = program.scopes[s];
      if (scope.is_guarded && program.reductions[scope.reduction].needs_terms)
        may_be_empty_.insert(scope.reduction);
    }
  }

  std::optional<ir::NodeId> run() && {
    if (program_.checks.empty() && assignment_.checked_late.empty() && may_be_empty_.empty())
      return std::nullopt;
    std::vector<NodeId> roots = assignment_.stores;
    for (const ir::Target& target : assignment_.left) {
      if (target.constant) roots.push_back(program_.quantities[*target.constant]);
    }
    for (std::vector path = roots; !path.empty();) {
      const NodeId id = path.back();
      const std::size_t depth = path.size();
      if (!errors_.contains(id)) {
        std::ranges::copy_if(inputs_of(graph_[id]), std::back_inserter(path),
                             [&](NodeId in) { return !errors_.contains(in); });
        if (path.size() > depth) continue;
        errors_.emplace(id, errors_of(graph_[id]));
      }
      path.pop_back();
    }
    const Errors all = among(roots);
    return all.empty() ? std::nullopt : std::optional(worst(all));
  }

 private:
  using NodeId = ir::NodeId;
  using Op = ir::Op;
  using Code = ir::ErrorValue;
  /// Error values, of which the greatest counts. As a set, it shows that the errors of
  /// `a < b ? a : b` do not depend on the comparison, so a check need not compute that.
  using Errors = std::set<NodeId>;

  NodeId whole(std::int64_t value) {
    return graph_.constant(ir::Type::Int, static_cast<ir::Bits>(value));
  }
  NodeId test(Op op, NodeId a, NodeId b) { return graph_.add(op, ir::Type::Bool, {a, b}); }
  NodeId select(NodeId condition, NodeId a, NodeId b) {
    return graph_.add(Op::Select, ir::Type::Int, {condition, a, b});
  }

  NodeId worst(const Errors& errors) {
    std::optional<NodeId> found;
    for (const NodeId error : errors)
      found = found ? select(test(Op::Less, *found, error), error, *found) : error;
    return found.value_or(whole(0));
  }

  Errors among(std::span<const NodeId> nodes) {
    constexpr std::size_t kMostErrors = 32;
    Errors all;
    for (const NodeId id : nodes) all.insert(errors_.at(id).begin(), errors_.at(id).end());
    return all.size() > kMostErrors ? Errors{worst(all)} : all;
  }

  /// Those whose errors it needs.
  [[nodiscard]] std::vector<NodeId> inputs_of(const ir::Node& node) const {
    if (node.op == Op::InPlaceOf) return {node.slots[1]};
    std::vector<NodeId> inputs = node.slots;
    if (node.op == Op::Loop) {
      const ir::Recurrence loop = program_.live_recurrence(node);
      inputs = {loop.count, loop.condition};
      for (const ir::Recurrence::State& state : loop.state)
        inputs.insert(inputs.end(), {state.first, state.next});
    }
    if (node.op == Op::Reduce) std::ranges::copy(bounds_of(node), std::back_inserter(inputs));
    return inputs;
  }

  [[nodiscard]] std::vector<NodeId> bounds_of(const ir::Node& reduce) const {
    std::vector<NodeId> bounds;
    for (const ir::Reduction::Index& index :
         program_.reductions[program_.reduction_of(reduce)].indices) {
      if (!index.range) continue;
      for (const ir::Quantity bound : *index.range) bounds.push_back(program_.quantities[bound]);
    }
    return bounds;
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): adding nodes moves the graph's own.
  Errors errors_of(const ir::Node node) {
    if (node.op == Op::Reduce) return of_reduction(node);
    if (node.op == Op::Loop) return of_loop(node);
    if (node.is_choice()) return of_choice(node);
    Errors errors = among(inputs_of(node));
    if (node.op == Op::Checked) {
      errors.insert(select(node.slots[1],
                           whole(Code::kFirstCheck + static_cast<std::int64_t>(node.payload)),
                           whole(0)));
    }
    for (std::size_t d = 0; node.op == Op::Element && d < node.arity(); ++d) {
      if (assignment_.checked_late.contains({node.payload / 2, d}))
        errors.insert(of_subscript(node.payload / 2, d));
    }
    return errors;
  }

  Errors of_choice(const ir::Node& node) {
    Errors always = errors_.at(node.slots[0]);
    std::array<Errors, 2> by_condition;
    for (std::size_t i = 1; i < node.arity(); ++i)
      by_condition.at(node.condition_for(i) ? 1 : 0) = errors_.at(node.slots[i]);
    std::ranges::set_intersection(by_condition[0], by_condition[1],
                                  std::inserter(always, always.end()));
    for (Errors& side : by_condition)
      std::erase_if(side, [&](NodeId error) { return always.contains(error); });
    if (by_condition[0].empty() && by_condition[1].empty()) return always;
    always.insert(select(node.slots[0], worst(by_condition[1]), worst(by_condition[0])));
    return always;
  }

  NodeId of_subscript(std::size_t read, std::size_t dimension) {
    using Kind = ir::Parameter::Kind;
    const ir::Source source = program_.reads[read].source;
    const ir::Subscript& subscript = program_.reads[read].subscripts[dimension];
    const auto limit = [&](Kind kind) {
      return graph_.add(
          Op::Parameter, ir::Type::Int, {},
          ir::slot_of(program_.parameters, {kind, source.buffer, dimension, source.version}));
    };
    const auto as = [&](ir::Type type, NodeId id) {
      return graph_[id].type == type ? id : graph_.add(Op::Convert, type, {id});
    };
    const NodeId at = as(ir::Type::Int, subscript.node);
    const std::int64_t site = Code::of_subscript(read, dimension);
    NodeId error = whole(0);
    if (subscript.kind < ir::Subscript::Kind::Wrapped) {
      // Counted from the start as an unsigned number, what lies before it is past the end too.
      const auto from_start = [&](NodeId id) {
        const NodeId distance =
            graph_.add(Op::Subtract, ir::Type::Int, {id, limit(Kind::ReadableBegin)});
        return graph_.add(Op::Xor, ir::Type::Int, {distance, whole(ir::kLeastInt)});
      };
      const NodeId is_outside =
          test(Op::LessEqual, from_start(limit(Kind::ReadableEnd)), from_start(at));
      const NodeId most = whole(Code::kBias - 1);
      const NodeId least = whole(1 - Code::kBias);
      NodeId shown = select(test(Op::Less, most, at), most, at);
      shown = select(test(Op::Less, shown, least), least, shown);
      error = select(graph_.seldom(is_outside),
                     graph_.add(Op::Add, ir::Type::Int, {shown, whole(site + Code::kBias)}), error);
    }
    std::vector<NodeId> reals = subscript.reals;
    if (at != subscript.node) reals.insert(reals.begin(), subscript.node);
    for (const NodeId real : reals) {
      const ir::Type type = graph_[real].type;
      // 2^63 saturates to an integer that converts back to it.
      const NodeId is_whole =
          test(Op::And, test(Op::Equal, real, as(type, as(ir::Type::Int, real))),
               test(Op::Less, real, graph_.constant(type, ir::real_bits(type, 0x1p63))));
      error = select(is_whole, error, whole(site));
    }
    return error;
  }

  /// The greatest over the same terms.
  Errors of_reduction(const ir::Node& node) {
    const std::size_t id = program_.reduction_of(node);
    Errors errors = among(bounds_of(node));
    const ir::Reduction& reduction = program_.reductions[id];
    const std::size_t width = ir::width_of(ir::fold_of(node));
    Errors of_term = among(node.operands().first(width));
    const auto greatest = [&](const Errors& of_each, bool takes_all_terms) {
      const auto [group, is_new] =
          groups_.try_emplace({id, of_each, takes_all_terms}, program_.groups.size());
      if (is_new)
        program_.groups.push_back(
            {.reduction = id, .is_check = true, .takes_all_terms = takes_all_terms});
      return program_.add_total(group->second, ir::Fold::Greatest, std::array{worst(of_each)},
                                node.indices);
    };
    if (node.arity() > width) {
      // Only the filter can tell a term the position of its bin.
      const auto uses_bin = [&](NodeId error) {
        return (graph_[error].indices & reduction.binned_set()) != 0;
      };
      if (std::ranges::any_of(of_term, uses_bin))
        errors.insert(greatest(std::exchange(of_term, {}), false));
      const NodeId condition = node.slots[width];
      if (!of_term.empty() && !reduction.is_scatter)
        of_term = {select(condition, worst(of_term), whole(0))};
      of_term.merge(
          among(node.operands().subspan(width, reduction.is_scatter ? std::dynamic_extent : 1)));
    }
    if (of_term.empty() && !may_be_empty_.contains(id)) return errors;
    const NodeId total = of_term.empty() ? whole(0) : greatest(of_term, true);
    const std::int64_t if_empty =
        may_be_empty_.contains(id) ? Code::kFirstEmpty + static_cast<std::int64_t>(id) : 0;
    errors.insert(select(graph_.add(Op::IsEmpty, ir::Type::Bool, {}, id, node.indices),
                         whole(if_empty), total));
    return errors;
  }

  /// The same loop, which stops at its first error and keeps it.
  Errors of_loop(const ir::Node& node) {
    ir::Recurrence loop = program_.live_recurrence(node);
    std::vector before{loop.count};
    std::vector<NodeId> nexts;
    for (const ir::Recurrence::State& state : loop.state) {
      before.push_back(state.first);
      nexts.push_back(state.next);
    }
    Errors errors = among(before);
    Errors within = errors_.at(loop.condition);
    const NodeId of_condition = worst(within);
    const Errors of_body = among(nexts);
    if (!of_body.empty()) within.insert(select(loop.condition, worst(of_body), whole(0)));
    if (within.empty()) return errors;
    if (!has_state({of_condition, worst(of_body)}))
      loop.count = select(test(Op::Less, loop.count, whole(1)), whole(0), whole(1));
    const ir::IndexSet bound = graph_[loop.state[0].carried].indices & ~node.indices & ~ir::kData;
    const NodeId so_far =
        graph_.add(Op::Carried, ir::Type::Int, {}, graph_.size(), bound | ir::kVarying);
    loop.state.push_back({so_far, whole(0), worst(within)});
    loop.condition = test(Op::And, test(Op::Equal, so_far, whole(0)),
                          test(Op::Or, loop.condition, test(Op::Less, whole(0), of_condition)));
    const NodeId made = program_.add_loop(loop, bound);
    errors.insert(graph_.add(Op::Project, ir::Type::Int, {&made, 1}, loop.state.size() - 1,
                             graph_[made].indices));
    return errors;
  }

  [[nodiscard]] bool has_state(std::vector<NodeId> pending) const {
    for (std::unordered_set<NodeId> seen; !pending.empty();) {
      const ir::Node& node = graph_[pending.back()];
      const bool is_new = seen.insert(pending.back()).second;
      pending.pop_back();
      if (node.op == Op::Carried) return true;
      if (is_new) pending.insert(pending.end(), node.slots.begin(), node.slots.end());
    }
    return false;
  }

  ir::Program& program_;
  ir::Graph& graph_;
  const ir::Assignment& assignment_;
  std::set<std::size_t> may_be_empty_;  ///< The reductions that no call can check beforehand.
  std::unordered_map<NodeId, Errors> errors_;
  std::map<std::tuple<std::size_t, Errors, bool>, std::size_t> groups_;
};

}  // namespace

void insert_checks(ir::Program& program) {
  for (ir::Assignment& assignment : program.assignments)
    assignment.error = CheckInserter(program, assignment).run();
}

}  // namespace gridjit::passes
