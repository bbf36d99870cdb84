#include "engine/fuse/fast_math.hpp"

#include <bit>
#include <cmath>
#include <map>

#include "engine/ir/functions.hpp"

namespace gridjit::fuse {
namespace {

using ir::IndexSet;
using ir::NodeId;
using ir::Op;

class TermFinder {
 public:
  TermFinder(StepBuilder& step, IndexSet indices, bool is_wide)
      : step_(step), indices_(indices), is_wide_(is_wide) {}

  std::vector<NodeId> terms_of(NodeId id) {
    const ir::Node node = step_.graph[id];
    if (!ir::is_real(node.type) || count_indices(id) < 2 || node.arity() == 0 || visits_left_ == 0)
      return {widened(id)};
    --visits_left_;
    const NodeId a = node.operands().front();
    const NodeId b = node.operands().back();
    const auto negated = [&](NodeId term) {
      return step_.graph.add(Op::Negate, step_.graph[term].type, {term});
    };
    if (node.op == Op::Negate) return each_of(a, negated);
    if (node.op == Op::Add || node.op == Op::Subtract) {
      std::vector<NodeId> terms = terms_of(a);
      std::ranges::copy(node.op == Op::Add ? terms_of(b) : each_of(b, negated),
                        std::back_inserter(terms));
      return terms;
    }
    if ((node.op == Op::Multiply || node.op == Op::Divide) && count_indices(b) == 0)
      return each_of(a, [&](NodeId term) { return step_.apply(node.op, term, scale(node.op, b)); });
    if (node.op == Op::Multiply && count_indices(a) == 0)
      return each_of(b, [&](NodeId term) { return step_.apply(node.op, scale(node.op, a), term); });
    return {widened(id)};
  }

 private:
  NodeId widened(NodeId id) { return is_wide_ ? step_.convert(id, ir::Type::F64) : id; }

  /// Terms over 0, or times infinity, would no longer tell the sign of their sum.
  NodeId scale(Op op, NodeId id) {
    if (!is_wide_) return id;
    const auto real = [&](double value) { return step_.real(ir::Type::F64, value); };
    const NodeId value = widened(id);
    const bool divides = op == Op::Divide;
    const NodeId is_extreme =
        step_.apply(Op::Equal, step_.call("abs", value), real(divides ? 0 : HUGE_VAL));
    const NodeId is_negative =
        step_.apply(Op::Less, divides ? step_.apply(Op::Divide, real(1), value) : value, real(0));
    const double size = divides ? 0x1p-700 : 0x1p700;
    return step_.select(is_extreme, step_.select(is_negative, real(-size), real(size)), value);
  }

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
  bool is_wide_;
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
  for (const NodeId term : TermFinder(step, indices, false).terms_of(node.slots[0])) {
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

}  // namespace

std::vector<NodeId> split_into_wide_terms(StepBuilder& step, NodeId sum, IndexSet indices) {
  return TermFinder(step, indices, true).terms_of(sum);
}

void rewrite_for_speed(StepBuilder& step, std::span<NodeId> stores) {
  std::vector<NodeId> rewritten = step.graph.ids();
  for (NodeId& id : rewritten) {
    ir::Node node = step.graph[id];
    if (node.arity() == 0 || node.indices == 0) continue;
    for (NodeId& operand : node.slots) operand = rewritten[number(operand)];
    id = step.graph.add(node.op, node.type, node.operands(), node.payload, node.indices);
    if (node.op == Op::Call && ir::callee(node).name() == "exp") id = factored_exp(step, id);
  }
  for (NodeId& id : stores) id = rewritten[number(id)];
}

}  // namespace gridjit::fuse
