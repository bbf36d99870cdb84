#include "engine/plan/fast_math.hpp"

#include <bit>
#include <cmath>
#include <map>

#include "engine/ir/functions.hpp"

namespace gridjit::plan {
namespace {

using ir::IndexSet;
using ir::NodeId;
using ir::Op;

class TermFinder {
 public:
  TermFinder(StepBuilder& step, IndexSet indices) : step_(step), indices_(indices) {}

  std::vector<NodeId> terms_of(NodeId id) {
    const ir::Node node = step_.graph[id];
    if (!ir::is_real(node.type) || count_indices(id) < 2 || node.arity == 0 || visits_left_ == 0)
      return {id};
    --visits_left_;
    const NodeId a = node.operands().front();
    const NodeId b = node.operands().back();
    const auto negated = [&](NodeId term) {
      return step_.graph.add(Op::Negate, node.type, {term});
    };
    if (node.op == Op::Negate) return each_of(a, negated);
    if (node.op == Op::Add || node.op == Op::Subtract) {
      std::vector<NodeId> terms = terms_of(a);
      std::ranges::copy(node.op == Op::Add ? terms_of(b) : each_of(b, negated),
                        std::back_inserter(terms));
      return terms;
    }
    if ((node.op == Op::Multiply || node.op == Op::Divide) && count_indices(b) == 0)
      return each_of(a, [&](NodeId term) { return step_.apply(node.op, term, b); });
    if (node.op == Op::Multiply && count_indices(a) == 0)
      return each_of(b, [&](NodeId term) { return step_.apply(node.op, a, term); });
    return {id};
  }

 private:
  [[nodiscard]] int count_indices(NodeId id) const {
    return std::popcount(step_.graph[id].indices & indices_);
  }

  template <class Change>
  std::vector<NodeId> each_of(NodeId id, const Change& change) {
    std::vector<NodeId> terms = terms_of(id);
    std::ranges::transform(terms, terms.begin(), change);
    return terms;
  }

  StepBuilder& step_;
  IndexSet indices_;
  int visits_left_ = 128;  ///< It bounds the depth, and what shared nodes would multiply into.
};

/// Whether the product of any two such values is normal and finite.
NodeId is_moderate(StepBuilder& step, NodeId value) {
  const ir::Type type = step.graph[value].type;
  const double most = type == ir::Type::F32 ? 0x1p63 : 0x1p511;
  const NodeId size = step.call("abs", value);
  return step.apply(Op::And, step.apply(Op::Less, step.real(type, 1 / most), size),
                    step.apply(Op::Less, size, step.real(type, most)));
}

NodeId factored_exp(StepBuilder& step, NodeId precise) {
  const ir::Node node = step.graph[precise];
  const IndexSet indices = node.indices & ~ir::kVarying;
  // In this order the inner loops come last, so the product of the others can be hoisted.
  std::map<IndexSet, NodeId> exponents;
  for (const NodeId term : split_into_terms(step, node.slots[0], indices)) {
    const auto [entry, is_new] = exponents.try_emplace(step.graph[term].indices & indices, term);
    if (!is_new) entry->second = step.apply(Op::Add, entry->second, term);
  }
  if (exponents.contains(indices)) return precise;
  const auto or_nan = [&](NodeId value) {
    return step.select(is_moderate(step, value), value, step.real(node.type, std::nan("")));
  };
  std::optional<NodeId> product;
  for (const auto& [own, exponent] : exponents) {
    const NodeId factor = step.call("exp", exponent);
    product = product ? step.apply(Op::Multiply, or_nan(*product), or_nan(factor)) : factor;
  }
  const NodeId quick = product.value_or(precise);
  return step.select(step.apply(Op::Equal, quick, quick), quick, precise);
}

NodeId by_reciprocal(StepBuilder& step, NodeId quotient) {
  const ir::Node node = step.graph[quotient];
  const NodeId divisor = node.slots[1];
  if (step.graph[divisor].indices == node.indices) return quotient;
  const NodeId reciprocal = step.apply(Op::Divide, step.real(node.type, 1), divisor);
  return step.select(is_moderate(step, divisor),
                     step.apply(Op::Multiply, node.slots[0], reciprocal), quotient);
}

}  // namespace

std::vector<NodeId> split_into_terms(StepBuilder& step, NodeId sum, IndexSet indices) {
  return TermFinder(step, indices).terms_of(sum);
}

void rewrite_for_speed(StepBuilder& step, std::span<NodeId> stores) {
  // Exponentials go first, since a rewritten division would hide the terms of theirs.
  for (const Op op : {Op::Call, Op::Divide}) {
    std::vector<NodeId> rewritten = step.graph.ids();
    for (NodeId& id : rewritten) {
      ir::Node node = step.graph[id];
      if (node.arity == 0 || node.indices == 0) continue;
      for (NodeId& operand : std::span(node.slots).first(node.arity))
        operand = rewritten[number(operand)];
      id = step.graph.add(node.op, node.type, node.operands(), node.payload, node.indices);
      if (node.op != op) continue;
      if (op == Op::Divide) {
        id = by_reciprocal(step, id);
      } else if (ir::callee(node).name() == "exp") {
        id = factored_exp(step, id);
      }
    }
    for (NodeId& id : stores) id = rewritten[number(id)];
  }
}

}  // namespace gridjit::plan
