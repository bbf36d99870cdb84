#include "engine/ir/intervals.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace gridjit::ir {
namespace {

/// Axes end at 2^52, and other indices at 2^53.
constexpr Wide kFarthestPosition = Wide{1} << 54;
constexpr Wide kMostTerms = Wide{1} << 62;

Interval product_of(Interval a, Interval b) {
  const auto [least, most] =
      std::minmax({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
  return {least, most};
}

Interval quotient_of(Interval a, Interval b) {
  if (b.least <= 0) return {-a.magnitude(), a.magnitude()};
  return {a.least < 0 ? (a.least - b.least + 1) / b.least : 0, std::max<Wide>(a.most / b.least, 0)};
}

Interval bitwise_of(Op op, Interval a, Interval b) {
  if (op == Op::And && (a.least >= 0 || b.least >= 0))
    return {0, std::min<Wide>(a.least >= 0 ? a.most : kMostInt, b.least >= 0 ? b.most : kMostInt)};
  if (a.least < 0 || b.least < 0) return kAnyInt;
  return {0, (Wide{1} << std::bit_width(static_cast<std::uint64_t>(a.most | b.most))) - 1};
}

}  // namespace

Interval interval_of(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  if (dtype == DType::UInt64) return kAnyInt;
  const Wide count = Wide{1} << (8 * dtype_size(dtype));
  return is_signed_integer(dtype) ? Interval{-count / 2, count / 2 - 1} : Interval{0, count - 1};
}

std::span<const NodeId> Intervals::operands_of(const Node& node) const {
  if (node.type != Type::Int || node.op == Op::Convert || node.op == Op::Element ||
      node.op == Op::Project)
    return {};
  if (node.op == Op::Select) return node.operands().subspan(1);
  const bool takes_first = node.op == Op::Checked || node.op == Op::Reduce;
  return node.operands().first(takes_first ? 1 : node.arity());
}

Interval Intervals::unwrapped(NodeId root) {
  known_.resize(program_.graph.size());
  // Each call of a kernel comes here, so the path allocates only once it has a second node.
  std::vector<NodeId> path;
  while (!known_[number(root)]) {
    const NodeId id = path.empty() ? root : path.back();
    const Node& node = program_.graph[id];
    std::optional<Interval> found = facts_.of_node ? facts_.of_node(id) : std::nullopt;
    if (const auto counter = program_.counters.find(id); counter != program_.counters.end())
      found = counter->second;
    if (!found) {
      const std::span<const NodeId> operands = operands_of(node);
      const auto missing =
          std::ranges::find_if(operands, [&](NodeId operand) { return !known_[number(operand)]; });
      if (missing != operands.end()) {
        path.push_back(*missing);
        continue;
      }
      found = operands.empty() ? of_leaf(node) : of_operation(node);
    }
    known_[number(id)] = found;
    if (!path.empty()) path.pop_back();
  }
  return known_[number(root)].value_or(kAnyInt);
}

Interval Intervals::of(NodeId id) {
  const Interval found = unwrapped(id);
  return kAnyInt.covers(found) ? found : kAnyInt;
}

Interval Intervals::of_leaf(const Node& node) {
  if (node.op == Op::Constant) return Interval::of(static_cast<std::int64_t>(node.payload));
  if (node.type == Type::Bool) return {0, 1};
  switch (node.op) {
    case Op::Convert:
      return program_.graph[node.slots[0]].type == Type::Bool ? Interval{0, 1} : kAnyInt;
    case Op::Position:
    case Op::Lowest:
    case Op::Extent: return {-kFarthestPosition, kFarthestPosition};
    case Op::Element:
      return interval_of(program_.buffers[program_.reads[node.payload / 2].source.buffer].dtype);
    case Op::Parameter: {
      const Parameter& parameter = program_.parameters[node.payload];
      if (parameter.kind == Parameter::Kind::WholePart && parameter.at == 1) return kNaturalInt;
      const bool is_count = parameter.kind == Parameter::Kind::Length ||
                            parameter.kind == Parameter::Kind::AxisLength;
      return is_count ? Interval{0, kMostTerms} : kAnyInt;
    }
    case Op::Project:  // Of a Reduce, it is the flat position of argmin.
      return program_.graph[node.slots[0]].op == Op::Reduce ? Interval{0, kMostTerms} : kAnyInt;
    default: return kAnyInt;
  }
}

Interval Intervals::of_reduction(const Node& node) {
  const std::size_t id = program_.reduction_of(node);
  const Interval term = of(operands_of(node)[0]);
  const Wide terms = facts_.most_terms ? std::min(facts_.most_terms(id), kMostTerms) : kMostTerms;
  if (fold_of(node) == Fold::Sum) return product_of(term, {0, terms});
  if (fold_of(node) != Fold::Product) return term;
  Wide most = 1;
  for (Wide n = 0; n < terms && term.magnitude() > 1 && most <= kMostInt; ++n)
    most *= term.magnitude();
  return {term.least < 0 ? -most : 0, most};
}

Interval Intervals::of_operation(const Node& node) {
  if (node.op == Op::Reduce) return of_reduction(node);
  const Interval a = of(operands_of(node).front());
  const Interval b = of(operands_of(node).back());
  switch (node.op) {
    case Op::Checked: return a;
    case Op::Select: return a.joined(b);
    case Op::Negate: return {-a.most, -a.least};
    case Op::Add: return {a.least + b.least, a.most + b.most};
    case Op::Subtract: return {a.least - b.most, a.most - b.least};
    case Op::Multiply: return product_of(a, b);
    case Op::FloorDivide: return quotient_of(a, b);
    case Op::Modulo: return {std::min<Wide>(b.least + 1, 0), std::max<Wide>(b.most - 1, 0)};
    case Op::And:
    case Op::Or:
    case Op::Xor: return bitwise_of(node.op, a, b);
    case Op::ShiftRight:
      return b.least <= 0 ? kAnyInt : Interval{0, ~std::uint64_t{0} >> static_cast<int>(b.least)};
    default: return kAnyInt;
  }
}

}  // namespace gridjit::ir
