#include "engine/plan/factoring.hpp"

#include <bit>
#include <limits>
#include <numbers>

#include "engine/ir/functions.hpp"
#include "engine/plan/fast_math.hpp"

namespace gridjit::plan {
namespace {

using ir::IndexSet;
using ir::NodeId;
using ir::Op;
constexpr ir::Type kDouble = ir::Type::F64;

/// What varies along some of the reduced indices: a product, times exp of a sum.
struct Group {
  IndexSet indices = 0;
  std::vector<NodeId> factors{};
  std::vector<NodeId> exponents{};
};

class GroupFinder {
 public:
  GroupFinder(StepBuilder& step, IndexSet reduced) : step_(step), reduced_(reduced) {}

  /// The first depends on no reduced index.
  std::vector<Group> run(NodeId term) && {
    add(term, false);
    return std::move(groups_);
  }

 private:
  void add(NodeId id, bool divides) {
    const ir::Node node = step_.graph[id];
    const NodeId a = node.slots[0];
    const bool opens = ir::is_real(node.type) && visits_left_-- > 0;
    if (opens && (node.op == Op::Multiply || node.op == Op::Divide) &&
        (node.indices & reduced_) != 0) {
      add(a, divides);
      add(node.slots[1], divides != (node.op == Op::Divide));
    } else if (opens && node.op == Op::Negate) {
      groups_[0].factors.push_back(step_.real(kDouble, -1));
      add(a, divides);
    } else if (opens && node.op == Op::Convert && ir::is_real(step_.graph[a].type)) {
      add(a, divides);
    } else if (node.op == Op::Call && ir::callee(node).name() == "exp") {
      for (const NodeId term : split_into_terms(step_, a, reduced_)) {
        const NodeId wide = step_.convert(term, kDouble);
        group_of(term).exponents.push_back(divides ? step_.graph.add(Op::Negate, kDouble, {wide})
                                                   : wide);
      }
    } else {
      const NodeId wide = step_.convert(id, kDouble);
      group_of(id).factors.push_back(divides ? step_.apply(Op::Divide, step_.real(kDouble, 1), wide)
                                             : wide);
    }
  }

  /// It joins the groups that share an index with the node.
  Group& group_of(NodeId id) {
    Group joined{step_.graph[id].indices & reduced_};
    if (joined.indices == 0) return groups_[0];
    std::erase_if(groups_, [&](const Group& group) {
      if ((group.indices & joined.indices) == 0) return false;
      joined.indices |= group.indices;
      std::ranges::copy(group.factors, std::back_inserter(joined.factors));
      std::ranges::copy(group.exponents, std::back_inserter(joined.exponents));
      return true;
    });
    return groups_.emplace_back(std::move(joined));
  }

  StepBuilder& step_;
  IndexSet reduced_;
  int visits_left_ = 256;
  std::vector<Group> groups_{1};
};

/// Each group is summed in units of a power of two near its largest term, and the powers are added
/// apart. So no factor overflows, as exp(x) would in a sum of exp(x - y) near x = y = 800.
class Factorer {
 public:
  Factorer(Passes& passes, StepBuilder& step) : passes_(passes), step_(step) {}

  NodeId total_of(std::span<const Group> groups, IndexSet reduced) {
    NodeId product = real(1);
    NodeId power = real(0);
    for (const Group& group : groups) {
      reduced &= ~group.indices;
      if (group.factors.empty() && group.exponents.empty()) continue;
      const NodeId factor = joined(Op::Multiply, group.factors, 1);
      const NodeId exponent = joined(Op::Add, group.exponents, 0);
      const NodeId size =
          step_.apply(Op::Add, exponent, step_.call("log", step_.call("abs", factor)));
      const NodeId own = power_near(reduce(ir::Fold::Greatest, size, group.indices));
      const NodeId term = group.exponents.empty() ? scaled(factor, times(own, real(-1)))
                                                  : shifted(factor, exponent, own);
      product = times(product, reduce(ir::Fold::Sum, term, group.indices));
      power = step_.apply(Op::Add, power, own);
    }
    for (std::size_t i = 0; i < step_.variables().size(); ++i) {
      if (!ir::contains(reduced, i)) continue;
      const NodeId extent =
          step_.parameter(ir::Type::Int, {ir::Parameter::Kind::Extent, step_.variables()[i]});
      product = times(product, step_.convert(extent, kDouble));
    }
    return scaled(product, power);
  }

 private:
  NodeId real(double value) { return step_.real(kDouble, value); }
  NodeId times(NodeId a, NodeId b) { return step_.apply(Op::Multiply, a, b); }

  NodeId joined(Op op, std::span<const NodeId> parts, double identity) {
    NodeId whole = parts.empty() ? real(identity) : parts[0];
    for (std::size_t i = 1; i < parts.size(); ++i) whole = step_.apply(op, whole, parts[i]);
    return whole;
  }

  NodeId reduce(ir::Fold fold, NodeId term, IndexSet indices) {
    if (indices == 0) return term;
    const std::size_t task = passes_.add(step_.reduce_part({term}, {{fold, 0}}, indices));
    return step_.load({.task = task}, DType::Float64, 0, passes_.tasks[task].kept());
  }

  /// From a natural logarithm. An infinite term needs no scale.
  NodeId power_near(NodeId logarithm) {
    const NodeId power = step_.call("rint", times(logarithm, real(std::numbers::log2e)));
    return step_.select(
        step_.apply(Op::Equal, logarithm, real(std::numeric_limits<double>::infinity())), real(0),
        step_.clamp(power, real(-0x1p40), real(0x1p40)));
  }

  /// factor * exp(exponent) / 2^power. In halves, since the factor may be tiny or 0.
  NodeId shifted(NodeId factor, NodeId exponent, NodeId power) {
    const NodeId rest = step_.apply(Op::Subtract, exponent, times(power, real(std::numbers::ln2)));
    const NodeId root =
        step_.call("exp", step_.clamp(times(rest, real(0.5)), real(-800), real(400)));
    return times(times(factor, root), root);
  }

  /// value * 2^power, in three steps of one sign.
  NodeId scaled(NodeId value, NodeId power) {
    const NodeId whole = step_.clamp(power, real(-3000), real(3000));
    const NodeId third = step_.call("trunc", step_.apply(Op::Divide, whole, real(3)));
    const NodeId rest = step_.apply(Op::Subtract, whole, times(third, real(2)));
    return times(times(times(value, step_.call("exp2", third)), step_.call("exp2", third)),
                 step_.call("exp2", rest));
  }

  Passes& passes_;
  StepBuilder& step_;
};

}  // namespace

std::optional<std::size_t> factor_reduction(Passes& passes, StepBuilder& step,
                                            std::span<const NodeId> terms,
                                            std::span<const ir::FoldOf> folds, std::size_t count) {
  const IndexSet reduced = ir::first_indices(count) << (step.variables().size() - count);
  std::vector<std::vector<Group>> all;
  for (const auto [fold, first] : folds) {
    if (fold != ir::Fold::Sum || !ir::is_real(step.graph[terms[first]].type)) return std::nullopt;
    all.push_back(GroupFinder(step, reduced).run(terms[first]));
    if (all.back().back().indices == reduced) return std::nullopt;
  }
  std::vector<NodeId> totals;
  for (const std::vector<Group>& groups : all)
    totals.push_back(Factorer(passes, step).total_of(groups, reduced));
  // As a sum of one term each, so that they lie where a reader expects them.
  return passes.add(step.reduce_part(totals, {folds.begin(), folds.end()}, 0));
}

}  // namespace gridjit::plan
