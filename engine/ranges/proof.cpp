#include "engine/ranges/proof.hpp"

#include "engine/ir/intervals.hpp"

namespace gridjit::ranges {
namespace {

/// Over all the statements and reductions that bind it.
ir::Interval positions_of(const ir::Program& program, const Ranges& ranges, std::size_t index) {
  ir::Interval found = ir::Interval::of(0);
  bool is_first = true;
  for (std::size_t v = 0; v < program.variables.size(); ++v) {
    if (program.variables[v].index != index) continue;
    const Range& range = ranges.variables[v];
    const Window positions = range.axis->period == AxisDefinition::kNever
                                 ? range.positions
                                 : Window{0, range.axis->period};
    const ir::Interval own{positions.begin, std::max(positions.begin, positions.end - 1)};
    found = std::exchange(is_first, false) ? own : found.joined(own);
  }
  return found;
}

ir::Wide most_terms_of(const ir::Program& program, const Ranges& ranges, std::size_t reduction) {
  ir::Wide most = 0;
  for (const ir::Scope& scope : program.scopes) {
    if (!scope.parent || scope.reduction != reduction) continue;
    ir::Wide terms = 1;
    for (const std::size_t v : scope.variables)
      terms = std::min<ir::Wide>(terms * ranges.variables[v].positions.size(), ir::kMostInt);
    most = std::max(most, terms);
  }
  return most;
}

}  // namespace

bool proves_assumptions(const ir::Program& program, const Ranges& ranges) {
  if (program.assumptions.empty()) return true;
  const auto of_node = [&](ir::NodeId id) -> std::optional<ir::Interval> {
    if (const auto given = program.given_nodes.find(id); given != program.given_nodes.end())
      return ir::Interval::of(ranges.quantities[given->second]);
    const ir::Node& node = program.graph[id];
    if (node.op == ir::Op::Position) return positions_of(program, ranges, node.payload);
    if (node.op == ir::Op::Lowest) {
      return positions_of(program, ranges, ir::low_of(node.payload)).joined(ir::Interval::of(0));
    }
    if (node.op == ir::Op::Project && program.graph[node.slots[0]].op == ir::Op::Reduce) {
      const std::size_t reduction = program.reduction_of(program.graph[node.slots[0]]);
      return ir::Interval{0, most_terms_of(program, ranges, reduction)};
    }
    if (node.op != ir::Op::Parameter) return std::nullopt;
    const ir::Parameter& parameter = program.parameters[node.payload];
    if (parameter.kind != ir::Parameter::Kind::Length) return std::nullopt;
    return ir::Interval::of(ranges.buffers[parameter.which][parameter.at].length);
  };
  const auto most_terms = [&](std::size_t id) { return most_terms_of(program, ranges, id); };
  ir::Intervals intervals(program, {of_node, most_terms});
  return std::ranges::all_of(program.assumptions, [&](const ir::Assumption& assumption) {
    return assumption.within.covers(intervals.unwrapped(assumption.node));
  });
}

}  // namespace gridjit::ranges
