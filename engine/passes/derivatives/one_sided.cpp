#include "engine/passes/derivatives/one_sided.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/passes/derivatives/germs.hpp"

namespace gridjit::passes {
namespace {

using frontend::Operator;

/// Replays a formula on germs, with each variable at its value plus a multiple of side*t.
class Approach {
 public:
  Approach(Derivation& d, const Activity& activity, const LoopTangents& loops, Id side)
      : d_(d), germs_(d), activity_(activity), loops_(loops), side_(side) {}

  void replay(std::span<const Id> roots) {
    for (const Id id : activity_.parts_of(roots)) {
      const Active& entry = d_.at(id);
      if (activity_.moves(entry.id)) known_.emplace(id, nudged(id, germ_of(entry)));
    }
  }

  Id limit_of(Id value) { return germs_.limit(of(value)); }

  Germ of(Id value) {
    const auto found = known_.find(value);
    return found == known_.end() ? germs_.fixed(value) : found->second;
  }

 private:
  Germ nudged(Id id, const Germ& germ) {
    const auto place = std::ranges::find(activity_.variables, id);
    if (place == activity_.variables.end()) return germ;
    // No small whole numbers combine these powers to 0.
    const double weight = std::exp(0.3 * static_cast<double>(place - activity_.variables.begin()));
    // The side also goes into the value, so that nothing of this is computed outside the loop.
    const Germ shift = germs_.by_rule("C = side - side; A = side*weight; P = abs(side)", germ, germ,
                                      {{"side", side_}, {"weight", d_.real(weight)}});
    return germs_.binary(Operator::Add, germ, shift);
  }

  Germ germ_of(const Active& entry) {
    std::vector<Germ> in;
    for (const Id operand : entry.local_sources()) in.push_back(of(operand));
    if (d_.half_jumps.contains(entry.id)) return of_extreme(entry, in[0]);
    if (entry.is_copy() || entry.op == Op::Derivative) return in[0];
    switch (entry.op) {
      case Op::Choice: return germs_.select(in[0], in[1], in[2]);
      case Op::Call: return germs_.call(entry.function(), in);
      case Op::Norm: return germs_.norm(in);
      case Op::Operator: return of_operator(entry, in);
      default: return of_leaf(entry);
    }
  }

  /// At a tie, the slope of a min or max over an index is a `mean` that neither side has.
  Germ of_extreme(const Active& entry, const Germ& mean) {
    const bool is_alone = std::ranges::equal(activity_.variables, std::array{entry.variable()});
    return germs_.by_rule(
        "C = agree ? c : c + side*half; A = a; P = p", mean, mean,
        {{"agree", entry.sources[1]},
         {"side", side_},
         {"half", is_alone ? d_.half_jumps.at(entry.id) : d_.real(std::nan(""))}});
  }

  Germ of_operator(const Active& entry, std::span<const Germ> in) {
    if (entry.sign() == Operator::Negate) return germs_.negated(in[0]);
    if (in.size() == 1) return germs_.binary(Operator::Equal, in[0], germs_.fixed(d_.real(0)));
    // Leading terms alone would not show that these are equal.
    if ((frontend::is_comparison(entry.sign()) || entry.sign() == Operator::Subtract) &&
        activity_.are_same(entry.sources[0], entry.sources[1]))
      return germs_.binary(entry.sign(), germs_.fixed(in[0].c), germs_.fixed(in[0].c));
    return germs_.binary(entry.sign(), in[0], in[1]);
  }

  /// A variable, or else what comes out of a reduction or from another iteration of a loop.
  Germ of_leaf(const Active& entry) {
    const Germ value = germs_.fixed(entry.id);
    const Id id = entry.id;
    const auto state = loops_.state_of.find(id);
    const bool is_tangent = state != loops_.state_of.end();
    const std::vector<Id> sources = d_.at(is_tangent ? state->second : id).sources;
    if (std::ranges::none_of(sources, [&](Id n) { return activity_.moves(n); })) return value;
    const auto tangent = loops_.of_state.find(id);
    const bool has_tangent = tangent != loops_.of_state.end();
    if (!is_tangent && !has_tangent) {
      return germs_.by_rule(activity_.is_rough(entry.id) ? "C = 0*side; A = nan; P = 0"
                                                         : "C = c*abs(side); A = nan; P = 1",
                            value, value, {{"side", side_}});
    }
    // A state that has met a kink or a jump has NaN for its tangent, unless a reduction hid that.
    Id is_lost = d_.truth(activity_.may_hide_kink(id));
    if (!activity_.may_hide_kink(sources[0]))
      is_lost = d_.select(is_first_iteration(entry), d_.truth(false), is_lost);
    const Id slope = has_tangent ? tangent->second : entry.id;
    return germs_.by_rule(
        R"(
        C = is_lost ? 0*side : c*abs(side)
        A = is_exact and not is_lost ? slope*side : nan
        P = is_still ? inf : slope == slope and not is_lost ? 1 : 0)",
        value, value,
        {{"side", side_},
         {"slope", slope},
         {"is_lost", is_lost},
         {"is_exact", d_.truth(has_tangent && activity_.variables.size() == 1)},
         {"is_still", activity_.moves(sources[0]) ? d_.truth(false) : is_first_iteration(entry)}});
  }

  Id is_first_iteration(const Active& state) {
    const hir::Row region{d_.module.states[state.row()].region};
    return d_.binary(Operator::Equal, d_.add(Op::Iteration, region), d_.whole(0));
  }

  Derivation& d_;
  Germs germs_;
  const Activity& activity_;
  const LoopTangents& loops_;
  Id side_;
  std::map<Id, Germ> known_;
};

}  // namespace

/// The two sides are the two iterations of a loop, so they share their code.
OneSided one_sided_limits(Derivation& d, const Activity& activity, const LoopTangents& loops,
                          Id formula, Id f, Id is_wanted) {
  RareLoop loop(d, 2, is_wanted);
  const Id one = d.real(1);
  const auto real_like = [&](Id value) { return loop.carried_like(d.call("real", {value})); };
  const Id side = real_like(formula);
  Approach approach(d, activity, loops, side);
  approach.replay(std::array{formula, f});
  const Id limit = approach.limit_of(formula);
  Derivation::Environment names{{"side", side},
                                {"limit", limit},
                                {"c", approach.of(formula).c},
                                {"a", approach.of(formula).a},
                                {"p", approach.of(formula).p},
                                {"steep", real_like(limit)},
                                {"near", approach.limit_of(f)},
                                {"d", approach.of(f).c},
                                {"f", f},
                                {"total", loop.carried_like(limit)},
                                {"gap", loop.carried_like(limit)},
                                {"count", real_like(limit)},
                                {"leap", real_like(limit)}};
  const Derivation::Environment next = d.define(R"(
    is_inside = c == c and d == d; share = is_inside ? limit : 0; count = count + is_inside
    total = total + share; gap = gap + side*share; side = -side
    steep = steep + (is_inside and -0.99 < p < 0 and abs(a) > 0)
    leap = fmax(leap, near == f ? 0 : abs(near - f)))",
                                                names);
  constexpr std::array<std::string_view, 6> kState{"side", "steep", "total",
                                                   "gap",  "count", "leap"};
  std::vector<hir::Cell> cells;
  for (const std::string_view name : kState)
    cells.push_back({names.at(name), name == "side" ? one : d.real(0), next.at(name)});
  const std::vector<Id> finals = loop.close(cells);
  for (std::size_t i = 0; i < kState.size(); ++i) names[kState[i]] = finals[i];
  names = d.define(
      R"(
    mean = total/count; is_steep = steep > 0
    is_level = isfinite(total) and (count == 1 or abs(gap) <= blur*abs(total)))",
      names);
  return {names.at("mean"), names.at("is_level"), names.at("is_steep"), names.at("leap")};
}

}  // namespace gridjit::passes
