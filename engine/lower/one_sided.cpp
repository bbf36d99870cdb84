#include "engine/lower/one_sided.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/lower/germs.hpp"
#include "engine/lower/recurrence.hpp"

namespace gridjit::lower {
namespace {

using frontend::Operator;

/// Replays the tape on germs, with each variable at its value plus a multiple of side*t.
class Approach {
 public:
  Approach(Draft& draft, const Motion& motion, LoopTangents& loops, const Number& side)
      : draft_(draft),
        math_(draft.math),
        germs_(draft.math, draft.algebra),
        motion_(motion),
        loops_(loops),
        side_(side) {}

  void replay(std::span<const Number> roots) {
    for (const Trace trace : motion_.parts_of(roots)) {
      const Tape::Entry& entry = draft_.tape[trace];
      if (motion_.moves(entry.value)) known_.emplace(trace, nudged(trace, germ_of(entry)));
    }
  }

  Number limit_of(const Number& value) { return germs_.limit(of(value)); }

  Germ of(const Number& value) {
    const auto found = known_.find(value.trace);
    return found == known_.end() ? germs_.fixed(value) : found->second;
  }

 private:
  Germ nudged(Trace trace, const Germ& germ) {
    const auto place = std::ranges::find(motion_.variables, trace);
    if (place == motion_.variables.end()) return germ;
    // No small whole numbers combine these powers to 0.
    const double weight = std::exp(0.3 * static_cast<double>(place - motion_.variables.begin()));
    // The side also goes into the value, so that nothing of this is computed outside the loop.
    const Germ shift = germs_.by_rule("C = side - side; A = side*weight; P = abs(side)", germ, germ,
                                      {{"side", side_}, {"weight", math_.real(weight)}});
    return germs_.binary(Operator::Add, germ, shift);
  }

  Germ germ_of(const Tape::Entry& entry) {
    std::vector<Germ> in;
    for (const Number& operand : Motion::operands_of(entry)) in.push_back(of(operand));
    switch (entry.kind) {
      case Origin::Kind::Alias:
      case Origin::Kind::Derivative: return in[0];
      case Origin::Kind::Choice: return germs_.select(in[0], in[1], in[2]);
      case Origin::Kind::Call: return germs_.call(*entry.function, in);
      case Origin::Kind::Norm: return germs_.norm(in);
      case Origin::Kind::Operator: return of_operator(entry, in);
      default: return of_leaf(entry);
    }
  }

  Germ of_operator(const Tape::Entry& entry, std::span<const Germ> in) {
    if (entry.op == Operator::Negate) return germs_.negated(in[0]);
    if (in.size() == 1) return germs_.binary(Operator::Equal, in[0], germs_.fixed(math_.real(0)));
    // Leading terms alone would not show that these are equal.
    if ((frontend::is_comparison(entry.op) || entry.op == Operator::Subtract) &&
        motion_.are_same(entry.operands[0], entry.operands[1]))
      return germs_.binary(entry.op, germs_.fixed(in[0].c), germs_.fixed(in[0].c));
    return germs_.binary(entry.op, in[0], in[1]);
  }

  /// A variable, or else what comes out of a reduction or from another turn of a loop.
  Germ of_leaf(const Tape::Entry& entry) {
    const Germ value = germs_.fixed(entry.value);
    const Trace trace = entry.value.trace;
    const auto state = loops_.state_of.find(trace);
    const bool is_tangent = state != loops_.state_of.end();
    const std::vector<Number>& sources = draft_.tape[is_tangent ? state->second : trace].operands;
    if (std::ranges::none_of(sources, [&](const Number& n) { return motion_.moves(n); }))
      return value;
    const auto tangent = loops_.of_state.find(trace);
    const bool has_tangent = tangent != loops_.of_state.end();
    if (!is_tangent && !has_tangent) {
      return germs_.by_rule(motion_.is_rough(entry.value) ? "C = 0*side; A = nan; P = 0"
                                                          : "C = c*abs(side); A = nan; P = 1",
                            value, value, {{"side", side_}});
    }
    // A state that has met a kink or a jump has NaN for its tangent.
    const Number slope = has_tangent ? tangent->second : entry.value;
    return germs_.by_rule(
        "C = c*abs(side); A = is_exact ? slope*side : nan; P = is_still ? inf : slope == slope ? 1 "
        ": 0",
        value, value,
        {{"side", side_},
         {"slope", slope},
         {"is_exact", math_.truth(has_tangent && motion_.variables.size() == 1)},
         {"is_still", motion_.moves(sources[0]) ? math_.truth(false) : first_turn(entry.value)}});
  }

  Number first_turn(const Number& state) {
    const ir::IndexSet turn = math_.node(state.real).indices & draft_.turns();
    const auto [found, is_new] = loops_.first_turns.try_emplace(turn);
    if (is_new) found->second = new_carried(draft_, {ir::Type::Bool, false, false, false}, turn);
    return found->second;
  }

  Draft& draft_;
  Arithmetic& math_;
  Germs germs_;
  const Motion& motion_;
  LoopTangents& loops_;
  Number side_;
  std::map<Trace, Germ> known_;
};

}  // namespace

/// The two sides are the two turns of a loop, so they share their code.
OneSided one_sided_limits(Draft& draft, const Motion& motion, LoopTangents& loops,
                          const Number& formula, const Number& f, Scalar is_wanted) {
  Arithmetic& math = draft.math;
  RareLoop loop(draft, 2, is_wanted);
  const Number one = math.real(1);
  const Number side = loop.carried_like(formula.real);
  Approach approach(draft, motion, loops, side);
  approach.replay(std::array{formula, f});
  const Number limit = approach.limit_of(formula);
  Algebra::Environment names{{"side", side},
                             {"limit", limit},
                             {"c", approach.of(formula).c},
                             {"a", approach.of(formula).a},
                             {"p", approach.of(formula).p},
                             {"steep", loop.carried_like(limit.real)},
                             {"near", approach.limit_of(f)},
                             {"d", approach.of(f).c},
                             {"f", f},
                             {"total", loop.carried_like(limit)},
                             {"gap", loop.carried_like(limit)},
                             {"count", loop.carried_like(limit.real)},
                             {"leap", loop.carried_like(limit.real)}};
  const Algebra::Environment next = draft.algebra.define(R"(
    is_inside = c == c and d == d; share = is_inside ? limit : 0; count = count + is_inside
    total = total + share; gap = gap + side*share; side = -side
    steep = steep + (is_inside and -0.99 < p < 0 and abs(a) > 0)
    leap = fmax(leap, near == f ? 0 : abs(near - f)))",
                                                         names);
  constexpr std::array<std::string_view, 6> kState{"side", "steep", "total",
                                                   "gap",  "count", "leap"};
  std::vector<Cell> cells;
  for (const std::string_view name : kState)
    cells.push_back({names.at(name), name == "side" ? one : math.real(0), next.at(name)});
  const std::vector<Number> finals = loop.close(cells);
  for (std::size_t i = 0; i < kState.size(); ++i) names[kState[i]] = finals[i];
  names = draft.algebra.define(
      R"(
    mean = total/count; is_steep = steep > 0
    is_level = isfinite(total) and (count == 1 or abs(gap) <= blur*abs(total)))",
      names);
  return {names.at("mean"), names.at("is_level"), names.at("is_steep"), names.at("leap")};
}

}  // namespace gridjit::lower
