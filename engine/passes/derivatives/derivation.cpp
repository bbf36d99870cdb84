#include "engine/passes/derivatives/derivation.hpp"

#include <algorithm>

#include "engine/hir/traversal.hpp"

namespace gridjit::passes {

std::span<const Id> Active::local_sources() const {
  if (op == Op::Derivative) return operands.first(1);
  const bool computes = op == Op::Operator || op == Op::Choice || op == Op::Call || op == Op::Norm;
  return computes || is_copy() ? operands.first(sources.size()) : std::span<const Id>();
}

bool Active::is_variable() const {
  return op == Op::Axis || op == Op::Input || op == Op::Broadcast || op == Op::Alias ||
         op == Op::Carried || op == Op::Final;
}

Active Derivation::at(Id id) const {
  const hir::Node& node = (*this)[id];
  Active entry{node, id, {}, hir::is_flat(module.graph, node)};
  std::span<const Id> sources = node.operands;
  if (node.is_copy() || entry.reads_array()) sources = sources.first(1);
  if (node.op == Op::Derivative) sources = sources.first(sources.size() - 4);
  if (node.op == Op::Store) sources = sources.first(2);
  if (node.op == Op::Final) sources = sources.last(1);
  if (node.op == Op::Carried) {
    const auto values = phi_values.find(id);
    sources = values == phi_values.end() ? std::span<const Id>() : values->second;
  }
  entry.sources.assign(sources.begin(), sources.end());
  if (node.op == Op::Component) {
    const Id term = (*this)[sources[0]].operands[0];
    entry.sources = entry.is_flat ? module.graph.components(term)
                                  : std::vector{module.graph.component(term, node.part())};
  }
  return entry;
}

Id Derivation::resolve(Id value, std::span<const Id> stops) const {
  while ((*this)[value].is_copy() && std::ranges::count(stops, value) == 0 &&
         is_active((*this)[value].operands[0]))
    value = (*this)[value].operands[0];
  return value;
}

Id Derivation::function_behind(Id f) const {
  const Active source = at(resolve(f));
  return is_active(f) && source.op == Op::Derivative && is_active(source.underived())
             ? source.underived()
             : f;
}

std::size_t Derivation::order_of(Id value) {
  while (orders_.size() <= number(value)) {
    const auto id = static_cast<Id>(orders_.size());
    const Op op = (*this)[id].op;
    std::size_t order = op == Op::Derivative && is_active(id) ? (*this)[id].row() : 0;
    if (is_active(id) && op != Op::Carried) {
      for (const Id source : at(id).sources) order = std::max(order, orders_[number(source)]);
    }
    orders_.push_back(order);
  }
  return orders_[number(value)];
}

Id Derivation::first_equal(Id value) {
  for (std::vector<Id> operands; value_numbers_.size() <= number(value); operands.clear()) {
    const auto id = static_cast<Id>(value_numbers_.size());
    const hir::Node& node = (*this)[id];
    for (const Id operand : node.operands) operands.push_back(value_numbers_[number(operand)]);
    if (node.op == Op::Alias || node.op == Op::Real) {
      value_numbers_.push_back(operands[0]);
    } else if (node.op == Op::Derivative) {
      value_numbers_.push_back(operands[operands.size() - 4]);
    } else {
      value_numbers_.push_back(
          values_.intern({node.op, node.attribute, operands, {.in_double = node.flags.in_double}}));
      firsts_.resize(values_.size(), id);
    }
  }
  return firsts_[number(value_numbers_[number(value)])];
}

bool Derivation::binds(const Active& entry, Id variable) const {
  const hir::Node& by = (*this)[variable];
  return entry.op == Op::Component && by.op == Op::Axis &&
         ir::contains(module.bound_set((*this)[entry.operands[0]]), module.space.of_axis(by.row()));
}

Id Derivation::derivative(std::vector<Id> sources, Id value, Id variable, std::optional<Id> of,
                          std::optional<Id> f) {
  if (f) {
    const With passive(*this, {.is_passive = true});
    value = is_complex(*f) && !is_complex(value) ? call("complex", {value, real(0)})
                                                 : add(Op::Real, {}, {value});
  }
  sources.insert(sources.end(),
                 {value, variable, of ? function_behind(*of) : real(0), f.value_or(real(0))});
  return add(Op::Derivative, hir::Row{of ? order_of(*of) + 1 : 0}, sources);
}

Id Derivation::loop_like(const hir::Node& like, Id condition, std::vector<hir::Cell> cells) {
  const ir::IndexSet inside = loops_within(cells.front().carried);
  std::set<Id> present;
  std::vector roots{condition};
  for (const hir::Cell& cell : cells) {
    present.insert(cell.carried);
    roots.push_back(cell.next);
  }
  hir::walk(roots, [&](Id id) -> std::span<const Id> {
    const hir::Node& node = (*this)[id];
    if ((node.type.all() & inside) == 0) return {};
    if (node.op != Op::Carried) return node.operands;
    if (module.states[node.row()].region != like.row() || present.contains(id)) return {};
    const std::array<Id, 2>& values = phi_values.at(id);
    cells.push_back({id, values[0], values[1]});
    return std::span(values).last(1);
  });
  return loop(like.row(), like.operands[0], condition, like.operands[2], cells);
}

void Derivation::spend(std::size_t effort) {
  // The analyses take some ten times as long for a node as it takes to build one.
  constexpr std::size_t kMostGrowth = 300'000;
  effort_ += effort;
  if (effort_ + growth() <= kMostGrowth + 20 * written) return;
  hir::refuse(
      "the derivatives are too large; the limit is about 300,000 operations, and 20 more for each "
      "one that is written",
      ErrorKind::Limit);
}

std::vector<Id> RareLoop::close(std::span<const hir::Cell> cells) {
  const Id count =
      d_.add(Op::Count, hir::Row{static_cast<std::size_t>(hir::CountOf::Loop)}, {d_.whole(count_)});
  const Id loop = d_.loop(region_, count, condition_, condition_, cells);
  std::vector<Id> finals(cells.size());
  for (std::size_t c = 0; c < cells.size(); ++c) finals[c] = d_.final(loop, c);
  return finals;
}

}  // namespace gridjit::passes
