#include "engine/passes/derivatives/branch_points.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "engine/hir/traversal.hpp"
#include "engine/passes/derivatives/taken_parts.hpp"

namespace gridjit::passes {
namespace {

using frontend::Operator;

/// The functions whose last argument has a branch point: at 0, there unless their first is whole,
/// and at 1 or -1.
constexpr std::string_view kAtZero = "sqrt cbrt log log2 log10 y0 yv k0 kv exp1 expi lgamma";
constexpr std::string_view kAtZeroByOrder = "jv iv gammainc gammaincc";
constexpr std::string_view kAtOne = "asin acos acosh lpmv ellipe atanh ellipk erfinv log1p";
/// Their first argument has one at -1/e.
constexpr std::string_view kLambert = "lambertw lambertw_branch";
/// Those of them whose slope has a pole there, as that of a logarithm has.
constexpr std::string_view kLogarithmic =
    "log log2 log10 y0 yv k0 kv exp1 expi lgamma atanh ellipk erfinv log1p atan2";

/// The `offset` of z from the branch point, and the `side` of that on which the domain lies.
std::string_view place_of(const Active& entry) {
  if (entry.calls(kLambert)) return "offset = z + exp(-1); side = 1";
  if (entry.calls("log1p")) return "offset = z + 1; side = 1";
  if (entry.calls("acosh")) return "offset = z - copysign(1, real(z)); side = 1";
  if (entry.calls(kAtOne)) return "offset = z - copysign(1, real(z)); side = -z";
  return "offset = z; side = 1";
}

class GrazingFinder {
 public:
  GrazingFinder(Derivation& d, const Activity& activity, const LoopTangents& loops,
                StateErrors& errors, const Derived& derived)
      : d_(d),
        activity_(activity),
        loops_(loops),
        derived_(derived),
        bounds_(d, activity, errors, [this](Id value, Id bound) { return sifted(value, bound); }) {}

  Truth is_near() {
    return in_any_taken_part(d_, activity_, derived_.f,
                             [&](const Active& entry) { return visit(entry); });
  }

  /// All of it depends on the state `one` of a rare loop, so that none is computed outside that.
  /// The loop sets its state to 0 where the value is spoilt.
  Id is_spoilt(Id is_wanted) {
    const Id value = derived_.value;
    RareLoop loop(d_, 1, is_wanted);
    const Id one = loop.carried_like(d_.call("real", {value}));
    Truth any;
    Truth is_blind;
    Shifts shifts;
    for (auto& [id, names, is_operand] : suspects_) {
      names["one"] = one;
      names =
          d_.define("gap = gap*one; rounding = ulp*one*scale; reach = 4*(gap + rounding)", names);
      const Turn turn = turn_within(id, names.at("reach"), one);
      names["share"] = is_operand ? turn.share : one;
      const Id shift = d_.compute("(gap == 0 ? side*share : sign(offset*one))*rounding", names);
      const Id grazes = d_.binary(Operator::And, turn.is_sharp, names.at("is_near"));
      any = either(d_, any, grazes);
      if (!is_operand) is_blind = either(d_, is_blind, has_lost_slope(id, names));
      shifts[id] = d_.select(grazes, shift, shifts.try_emplace(id, d_.real(0)).first->second);
    }
    // A limit of 0, as for (1 - cos(x))^1.5, is right although no digit of it would agree. But a
    // divisor may vanish with it.
    const Id verdict =
        d_.compute(R"(
      has_moved = size == 0 ? is_divided and change != 0 : not change/(size + before) <= slack
      is_blind or grazes and has_moved ? 0 : one)",
                   {{"is_divided", derived_.is_near_removable.value_or(d_.truth(false))},
                    {"grazes", any.value_or(d_.truth(false))},
                    {"is_blind", is_blind.value_or(d_.truth(false))},
                    {"one", one},
                    {"before", size_before_step()},
                    {"size", d_.size_of(d_.binary(Operator::Multiply, value, one))},
                    {"change", distance(value, shifted(derived_.formula, shifts))}});
    const std::array cells{hir::Cell{one, d_.real(1), verdict}};
    return d_.binary(Operator::Equal, loop.close(cells)[0], d_.real(0));
  }

 private:
  using Shifts = std::map<Id, Id>;

  /// A value that may graze.
  struct Suspect {
    Id id;
    Derivation::Environment names;  ///< Its distance from the branch point and the like.
    bool is_operand;                ///< Whether it is part of the argument, and not all of it.
  };

  struct Slope {
    Id variable;
    Id id;
    bool is_opaque;  ///< It comes out of a reduction or a loop, so it is known at this point alone.
  };

  struct Turn {
    Id is_sharp;
    /// If the value has rounded to 0, how much of its rounding it can have lost. By its curvature,
    /// 1 - cos(x) is x^2/2, which may be far less than an ULP.
    Id share;
  };

  /// In s = s + h*g, the tangent of s may pass through 0 by chance, where no digit of it would
  /// agree. So its change is also compared with what it was before the step.
  Id size_before_step() {
    Id size = d_.real(0);
    hir::walk({derived_.formula}, [&](Id id) {
      const Active entry = d_.at(id);
      if (loops_.state_of.contains(id)) size = d_.binary(Operator::Add, size, d_.size_of(id));
      return entry.is_sum() ? entry.sources : std::vector<Id>();
    });
    return size;
  }

  Truth visit(const Active& entry) {
    if (entry.calls("hypot atan2") || entry.op == Op::Norm) return visit_origin(entry);
    const std::optional<Id> argument = branching_argument(d_, entry);
    if (!argument) return std::nullopt;
    const bool is_at_zero = !entry.calls(kAtOne) && !entry.calls(kLambert);
    if ((is_at_zero || entry.calls("log1p")) &&
        bounds_.floors.of(*argument) >= (is_at_zero ? 0 : -1) + Floors::kClearance)
      return std::nullopt;
    const std::optional<std::set<Id>> operands =
        is_at_zero ? operands_of_squares(*argument) : std::nullopt;
    if (operands ? operands->empty() : curved_slopes(*argument).empty()) return std::nullopt;
    const std::optional<Id> bound = bounds_.of(*argument);
    if (is_at_zero && !bound) return std::nullopt;
    const Id scale =
        d_.binary(Operator::Add, bound.value_or(d_.real(0)), d_.real(is_at_zero ? 0 : 1));
    Derivation::Environment names = measure(place_of(entry), *argument, scale);
    names["is_near"] = is_within(names.at("gap"), scale, entry.calls(kLogarithmic));
    if (entry.is(Operator::Power) || entry.calls(kAtZeroByOrder)) {
      names["y"] = entry.sources[entry.is(Operator::Power) ? 1 : 0];
      names["is_near"] = d_.compute("is_near and y != trunc(real(y))", names);
    }
    if (operands) {
      suspect_operands(*operands, names.at("is_near"));
    } else {
      suspects_.push_back({*argument, names, false});
    }
    return names.at("is_near");
  }

  /// A norm and an angle branch where all their operands are 0.
  Truth visit_origin(const Active& entry) {
    std::set<Id> operands;
    for (const Id operand : entry.sources) {
      if (may_graze(operand)) operands.insert(operand);
    }
    if (operands.empty()) return std::nullopt;
    // An even power of a norm is differentiated without it.
    if (!entry.calls("atan2") && !activity_.parts_of({&derived_.formula, 1}).contains(entry.id))
      return std::nullopt;
    Id gap = d_.real(0);
    Id scale = d_.real(0);
    for (const Id operand : entry.sources) {
      gap = d_.binary(Operator::Add, gap, d_.size_of(operand));
      if (operands.contains(operand))
        scale = d_.binary(Operator::Add, scale, bounds_.of(operand).value_or(d_.real(0)));
    }
    const Id is_near = is_within(gap, scale, entry.calls(kLogarithmic));
    suspect_operands(operands, is_near);
    return is_near;
  }

  /// At a distance g from the branch point, a derivative of the order n is off by about
  /// ulp/g^((n + 1)/2), or ulp/g^((n + 2)/2) for a logarithm, which gives the width of what is
  /// near.
  Id is_within(Id gap, Id scale, bool is_logarithmic) {
    const double power = 2 / static_cast<double>(derived_.order + (is_logarithmic ? 2 : 1));
    return d_.compute("gap < (ulp/slack)^power*scale",
                      {{"gap", gap}, {"scale", scale}, {"power", d_.real(power)}});
  }

  Derivation::Environment measure(std::string_view place, Id value, Id scale) {
    Derivation::Environment names = d_.define(place, {{"z", value}, {"scale", scale}});
    names["gap"] = d_.size_of(names.at("offset"));
    return names;
  }

  bool may_graze(Id value) {
    return activity_.slides(value) && bounds_.of(value) && !curved_slopes(value).empty();
  }

  void suspect_operands(const std::set<Id>& operands, Id is_near) {
    for (const Id operand : operands) {
      Derivation::Environment names =
          measure("offset = z; side = 1", operand, bounds_.of(operand).value_or(d_.real(0)));
      names["is_near"] = is_near;
      suspects_.push_back({operand, std::move(names), true});
    }
  }

  /// Those that may graze, if `argument` is made of squares and norms, as k*(a^2 + hypot(b, c)) is.
  std::optional<std::set<Id>> operands_of_squares(Id argument) {
    Floors& floors = bounds_.floors;
    std::set<Id> operands;
    bool is_whole = false;
    hir::walk({argument}, [&](Id id) -> std::vector<Id> {
      if (!activity_.slides(id) || !bounds_.of(id)) return {};
      const Active entry = d_.at(id);
      if (entry.is_copy()) return {entry.sources[0]};
      if (floors.is_even(entry)) {
        for (const Id operand : entry.sources) {
          if (may_graze(operand)) operands.insert(operand);
        }
        return {};
      }
      const bool scales = (entry.is_product() || entry.is(Operator::Divide)) &&
                          std::ranges::all_of(entry.sources, [&](Id factor) {
                            return !activity_.slides(factor) || floors.is_unsigned(factor);
                          });
      if (scales || floors.is_unsigned(id)) return entry.sources;
      is_whole = true;
      return {};
    });
    return is_whole ? std::nullopt : std::optional(operands);
  }

  /// The residuals of a good fit are near 0 too, but they cross it, and their squares lose nothing
  /// that a change of the data in its last digit would not.
  RoundingBound::Bound sifted(Id value, Id bound) {
    const std::vector<Slope>& slopes = curved_slopes(value);
    if (slopes.empty() || std::ranges::any_of(slopes, &Slope::is_opaque)) return std::nullopt;
    Derivation::Environment names{{"gap", d_.size_of(value)}, {"e", bound}};
    const Turn turn = turn_within(value, d_.compute("4*(gap + ulp*e)", names), d_.real(1));
    names.insert({{"is_near", d_.add(Op::Seldom, {}, {is_within(names.at("gap"), bound, true)})},
                  {"is_sharp", turn.is_sharp},
                  {"share", turn.share}});
    return d_.compute("is_near ? (not is_sharp ? 0 : gap == 0 ? share*e : e) : 0", names);
  }

  /// By the variables that `value` is not linear in.
  const std::vector<Slope>& curved_slopes(Id value) {
    const auto [entry, is_new] = slopes_.try_emplace(value);
    if (!is_new) return entry->second;
    for (const Id variable : activity_.variables) {
      const auto found = d_.branching_slopes.find({value, variable});
      const Id slope =
          found != d_.branching_slopes.end() ? found->second : d_.slope_by(value, variable);
      const Activity own(d_, {&slope, 1}, {&variable, 1}, loops_);
      if (!own.slides(slope)) continue;
      const bool is_opaque = std::ranges::any_of(own.parts_of({&slope, 1}), [&](Id id) {
        const Op op = d_[id].op;
        return id != variable && own.slides(id) &&
               (op == Op::Component || op == Op::Opaque || op == Op::Carried || op == Op::Final);
      });
      entry->second.push_back({variable, slope, is_opaque});
    }
    return entry->second;
  }

  /// It is sharp if a slope of `value` changes by half while that goes as far as `reach`. An opaque
  /// one is assumed to.
  Turn turn_within(Id value, Id reach, Id one) {
    Truth any;
    Id share = d_.real(0);
    for (const auto& [variable, slope, is_opaque] : curved_slopes(value)) {
      const Id size = d_.size_of(d_.binary(Operator::Multiply, slope, one));
      const Id step = d_.binary(Operator::Divide, reach, size);
      const Id change = is_opaque ? size : distance(slope, shifted(slope, {{variable, step}}));
      const Derivation::Environment names =
          d_.define(R"(
        is_sharp = 0 < size < inf and not change < size/2
        share = is_sharp ? fmax(share, fmin(1, 8*size/change)) : share)",
                    {{"size", size}, {"change", change}, {"share", share}});
      any = either(d_, any, names.at("is_sharp"));
      share = names.at("share");
    }
    return {any.value_or(d_.truth(false)), share};
  }

  /// At 1e-17, exp(x) - 1 - x is all rounding, and its slope has cancelled to 0. The derivative is
  /// then 0 however the argument is moved.
  Truth has_lost_slope(Id argument, Derivation::Environment names) {
    Truth any;
    for (const Slope& slope : curved_slopes(argument)) {
      const RoundingBound::Bound bound = slope.is_opaque ? d_.real(1) : bounds_.of(slope.id);
      if (!bound) continue;
      names["slope"] = slope.id;
      names["bound"] = *bound;
      any =
          either(d_, any,
                 d_.compute("is_near and 0 < gap <= rounding and slope*one == 0 and bound*one > 0",
                            names));
    }
    return any;
  }

  Id distance(Id a, Id b) { return d_.size_of(d_.binary(Operator::Subtract, a, b)); }

  /// `root` computed again, with some of its parts shifted. Steps and choices are held.
  Id shifted(Id root, const Shifts& shifts) {
    std::map<Id, Id> moved;
    const auto of = [&](Id id) { return moved.contains(id) ? moved.at(id) : id; };
    for (const Id id : activity_.parts_of({&root, 1})) {
      const Active entry = d_.at(id);
      std::vector<Id> in;
      for (const Id source : entry.local_sources())
        in.push_back(entry.op == Op::Choice && in.empty() ? source : of(source));
      if (!entry.is_flat && !std::ranges::equal(in, entry.local_sources())) {
        const bool copies = entry.is_copy() || entry.op == Op::Derivative;
        moved[id] = copies ? in[0] : d_.add(entry.op, entry.attribute, in);
      }
      if (shifts.contains(id)) moved[id] = d_.binary(Operator::Add, of(id), shifts.at(id));
    }
    return of(root);
  }

  Derivation& d_;
  const Activity& activity_;
  const LoopTangents& loops_;
  const Derived& derived_;
  RoundingBound bounds_;
  std::map<Id, std::vector<Slope>> slopes_;
  std::vector<Suspect> suspects_;
};

}  // namespace

std::optional<Id> branching_argument(Derivation& d, const Active& entry) {
  if (entry.calls(kAtZero) || entry.calls(kAtZeroByOrder) || entry.calls(kAtOne))
    return entry.sources.back();
  if (entry.calls(kLambert)) return entry.sources.front();
  if (!entry.is(Operator::Power)) return std::nullopt;
  const std::optional<double> exponent = d.literal_of(entry.sources[1]);
  if (exponent && *exponent == std::trunc(*exponent)) return std::nullopt;
  return entry.sources[0];
}

Id unless_grazing(Derivation& d, const Activity& activity, const LoopTangents& loops,
                  StateErrors& errors, const Derived& derived,
                  const std::function<bool()>& can_replay) {
  GrazingFinder finder(d, activity, loops, errors, derived);
  const Truth is_near = finder.is_near();
  if (!is_near) return derived.value;
  const Id is_spoilt = can_replay() ? finder.is_spoilt(*is_near) : d.truth(true);
  return d.compute("is_near ? (is_spoilt ? nan : value) : value",
                   {{"is_near", d.add(Op::Seldom, {}, {*is_near})},
                    {"is_spoilt", is_spoilt},
                    {"value", derived.value}});
}

}  // namespace gridjit::passes
