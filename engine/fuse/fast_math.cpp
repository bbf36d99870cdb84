#include "engine/fuse/fast_math.hpp"

#include <bit>
#include <cmath>
#include <map>
#include <numbers>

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

constexpr ir::Type kDouble = ir::Type::F64;
/// Powers of two are counted in this unit, so that those of any finite exponents can be added.
constexpr double kUnit = 0x1p20;
/// It stands for an infinite power, and leaves room to add those of all factors.
constexpr double kMostPower = 0x1p1012;

/// What varies along some of the reduced indices: a quotient of products, times exp of a sum.
struct Group {
  IndexSet indices = 0;
  std::vector<NodeId> factors{};
  std::vector<NodeId> divisors{};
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
    const NodeId a = node.slots.empty() ? id : node.slots[0];
    const bool opens = ir::is_real(node.type) && visits_left_-- > 0;
    if (opens && (node.op == Op::Multiply || node.op == Op::Divide) && node.indices != 0) {
      add(a, divides);
      add(node.slots[1], divides != (node.op == Op::Divide));
    } else if (opens && node.op == Op::Negate) {
      groups_[0].factors.push_back(step_.real(kDouble, -1));
      add(a, divides);
    } else if (opens && node.op == Op::Convert && ir::is_real(step_.graph[a].type)) {
      add(a, divides);
    } else if (node.op == Op::Call && ir::callee(node).name() == "exp") {
      for (const NodeId term : split_into_wide_terms(step_, a, reduced_))
        group_of(term).exponents.push_back(divides ? step_.graph.add(Op::Negate, kDouble, {term})
                                                   : term);
    } else {
      Group& group = group_of(id);
      (divides ? group.divisors : group.factors).push_back(step_.convert(id, kDouble));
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
      std::ranges::copy(group.divisors, std::back_inserter(joined.divisors));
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

/// Each value is kept as a number near 1 and a power of two, and the powers are added apart. So no
/// factor overflows, as exp(x) would in a sum of exp(x - y) near x = y = 800.
class Factorer {
 public:
  Factorer(Plan& plan, StepBuilder& step) : plan_(plan), step_(step) {}

  NodeId total_of(std::span<const Group> groups, IndexSet reduced) {
    NodeId product = real(1);
    NodeId power = real(0);
    NodeId greatest = real(0);
    for (const Group& group : groups) {
      reduced &= ~group.indices;
      const Wide sum = group.indices == 0 ? term_of(group) : sum_of(term_of(group), group.indices);
      product = times(product, sum.value);
      power = step_.apply(Op::Add, power, sum.power);
      greatest = step_.select(step_.apply(Op::Less, greatest, sum.power), sum.power, greatest);
    }
    // Infinite powers that cancel would give a plausible number.
    const NodeId is_lost =
        step_.apply(Op::And, step_.apply(Op::LessEqual, real(kMostPower), greatest),
                    step_.apply(Op::Less, power, real(kMostPower / 2)));
    product = step_.select(is_lost, real(std::nan("")), product);
    for (std::size_t i = 0; i < step_.variables().size(); ++i) {
      if (!ir::contains(reduced, i)) continue;
      const NodeId extent =
          step_.parameter(ir::Type::Int, {ir::Parameter::Kind::Extent, step_.variables()[i]});
      product = times(product, step_.convert(extent, kDouble));
    }
    return scaled(product, power);
  }

 private:
  struct Wide {
    NodeId value;
    NodeId power;
  };

  NodeId real(double value) { return step_.real(kDouble, value); }
  NodeId times(NodeId a, NodeId b) { return step_.apply(Op::Multiply, a, b); }
  /// It is finite even for the logarithms of 0 and infinity.
  NodeId bounded(NodeId power) { return step_.clamp(power, real(-kMostPower), real(kMostPower)); }

  Wide term_of(const Group& group) {
    Wide term{real(1), real(0)};
    for (const bool divides : {false, true}) {
      for (const NodeId factor : divides ? group.divisors : group.factors) {
        // In halves, since 2 to the whole power may be past the format.
        const NodeId half =
            step_.call("rint", times(step_.call("log2", step_.call("abs", factor)), real(0.5)));
        const NodeId scale =
            step_.call("exp2", step_.clamp(times(half, real(-1)), real(-600), real(600)));
        term = {step_.apply(divides ? Op::Divide : Op::Multiply, term.value,
                            times(times(factor, scale), scale)),
                step_.apply(divides ? Op::Subtract : Op::Add, term.power,
                            bounded(times(half, real(2 / kUnit))))};
      }
    }
    if (group.exponents.empty()) return term;
    NodeId exponent = real(0);
    for (const NodeId part : group.exponents) exponent = step_.apply(Op::Add, exponent, part);
    const NodeId whole = step_.call("rint", times(exponent, real(std::numbers::log2e)));
    // Past 2^53 a power is whole as it is, and its rest would be only rounding.
    const NodeId is_large = step_.apply(Op::Less, real(0x1p53), step_.call("abs", whole));
    const NodeId power =
        step_.select(is_large, bounded(times(exponent, real(std::numbers::log2e / kUnit))),
                     times(whole, real(1 / kUnit)));
    const NodeId rest =
        step_.select(is_large, real(0),
                     step_.apply(Op::Subtract, exponent, times(whole, real(std::numbers::ln2))));
    return {times(term.value, step_.call("exp", step_.clamp(rest, real(-1), real(1)))),
            step_.apply(Op::Add, term.power, power)};
  }

  /// In units of its largest term.
  Wide sum_of(Wide term, IndexSet indices) {
    const auto reduce = [&](ir::Fold fold, NodeId value) {
      const std::size_t task = plan_.add(step_.reduce_part({value}, {{fold, 0}}, indices));
      return step_.load({.task = task}, DType::Float64, 0, plan_.tasks[task].kept());
    };
    const NodeId power = reduce(ir::Fold::Greatest, term.power);
    const NodeId scale =
        step_.call("exp2", times(step_.apply(Op::Subtract, term.power, power), real(kUnit)));
    return {reduce(ir::Fold::Sum, times(term.value, scale)), power};
  }

  /// value * 2^power, in three steps of one sign.
  NodeId scaled(NodeId value, NodeId power) {
    const NodeId whole = step_.clamp(times(power, real(kUnit)), real(-3000), real(3000));
    const NodeId third = step_.call("trunc", times(whole, real(1.0 / 3)));
    const NodeId rest = step_.apply(Op::Subtract, whole, times(third, real(2)));
    return times(times(times(value, step_.call("exp2", third)), step_.call("exp2", third)),
                 step_.call("exp2", rest));
  }

  Plan& plan_;
  StepBuilder& step_;
};

}  // namespace

std::vector<NodeId> split_into_wide_terms(StepBuilder& step, NodeId sum, IndexSet indices) {
  return TermFinder(step, indices, true).terms_of(sum);
}

void rewrite_for_speed(StepBuilder& step, std::span<NodeId> stores) {
  ir::rewrite(step.graph, stores, [&](NodeId id, const ir::Node& node) {
    if (node.arity() == 0 || node.indices == 0) return id;
    const NodeId copy = step.graph.add(node);
    return node.op == Op::Call && ir::callee(node).name() == "exp" ? factored_exp(step, copy)
                                                                   : copy;
  });
}

std::optional<std::size_t> factor_reduction(Plan& plan, StepBuilder& step,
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
    totals.push_back(Factorer(plan, step).total_of(groups, reduced));
  // As a sum of one term each, so that they lie where a reader expects them.
  return plan.add(step.reduce_part(totals, {folds.begin(), folds.end()}, 0));
}

}  // namespace gridjit::fuse
