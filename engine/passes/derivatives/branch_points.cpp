#include "engine/passes/derivatives/branch_points.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "engine/passes/derivatives/rounding_bound.hpp"
#include "engine/passes/derivatives/taken_parts.hpp"

namespace gridjit::passes {
namespace {

using frontend::Operator;

/// The functions whose last argument has a branch point: at 0, there unless their first is whole,
/// and at 1 or -1.
constexpr std::string_view kAtZero = "sqrt cbrt";
constexpr std::string_view kAtZeroByOrder = "jv yv iv gammainc gammaincc";
constexpr std::string_view kAtOne = "asin acos acosh lpmv ellipe";
/// Their first argument has one at -1/e.
constexpr std::string_view kLambert = "lambertw lambertw_branch";

/// The `offset` of z from the branch point, and the `side` of that on which the domain lies.
std::string_view place_of(const Active& entry) {
  if (entry.calls(kLambert)) return "offset = z + exp(-1); side = 1";
  if (entry.calls("acosh")) return "offset = z - copysign(1, real(z)); side = 1";
  if (entry.calls(kAtOne)) return "offset = z - copysign(1, real(z)); side = -z";
  return "offset = z; side = 1";
}

class GrazingFinder {
 public:
  GrazingFinder(Derivation& d, const Activity& activity, std::size_t order,
                const std::set<Id>& squares)
      : d_(d), activity_(activity), order_(order), squares_(squares) {}

  Truth is_near(Id f) {
    return in_any_taken_part(d_, activity_, f, [&](const Active& entry) { return visit(entry); });
  }

  /// All of it depends on the state `one` of a rare loop, so that none is computed outside that.
  /// The loop sets its state to 0 where the value is spoilt.
  Id is_spoilt(Id formula, Id value, Id is_wanted) {
    RareLoop loop(d_, 1, is_wanted);
    const Id one = loop.carried_like(d_.call("real", {value}));
    Truth any;
    Shifts shifts;
    for (auto& [argument, names] : suspects_) {
      names["one"] = one;
      names = d_.define(R"(
        gap = gap*one; rounding = ulp*one*scale; reach = 4*(gap + rounding)
        shift = (gap == 0 ? side*one : sign(offset*one))*rounding)",
                        names);
      const Id grazes = d_.binary(Operator::And, turns_within(argument, names.at("reach"), one),
                                  names.at("is_near"));
      any = either(d_, any, grazes);
      shifts[argument] = d_.select(grazes, names.at("shift"),
                                   shifts.try_emplace(argument, d_.real(0)).first->second);
    }
    // A limit of 0, as for (1 - cos(x))^1.5, is right although no digit of it would agree.
    const Id verdict = d_.compute("grazes and size != 0 and not change/size <= slack ? 0 : one",
                                  {{"grazes", any.value_or(d_.truth(false))},
                                   {"one", one},
                                   {"size", d_.size_of(d_.binary(Operator::Multiply, value, one))},
                                   {"change", distance(value, shifted(formula, shifts))}});
    const std::array cells{hir::Cell{one, d_.real(1), verdict}};
    return d_.binary(Operator::Equal, loop.close(cells)[0], d_.real(0));
  }

 private:
  using Shifts = std::map<Id, Id>;

  /// At a distance g from the branch point, a derivative of the order n is off by about
  /// ulp/g^((n + 1)/2), which gives the width of what is near.
  Truth visit(const Active& entry) {
    const std::optional<Id> argument = branching_argument(d_, entry);
    if (!argument || std::ranges::none_of(activity_.variables, [&](Id variable) {
          return curved_slope(*argument, variable).has_value();
        }))
      return std::nullopt;
    Derivation::Environment names{{"z", *argument},
                                  {"power", d_.real(2 / static_cast<double>(order_ + 1))}};
    const bool is_at_zero = !entry.calls(kAtOne) && !entry.calls(kLambert);
    if (is_at_zero && squares_.contains(*argument)) return std::nullopt;
    const std::optional<Id> bound = rounding_bound(d_, activity_, *argument);
    if (is_at_zero && !bound) return std::nullopt;
    names["scale"] =
        d_.binary(Operator::Add, bound.value_or(d_.real(0)), d_.real(is_at_zero ? 0 : 1));
    names = d_.define(place_of(entry), names);
    names["gap"] = d_.size_of(names.at("offset"));
    names["is_near"] = d_.compute("gap < (ulp/slack)^power*scale", names);
    if (entry.is(Operator::Power) || entry.calls(kAtZeroByOrder)) {
      names["y"] = entry.sources[entry.is(Operator::Power) ? 1 : 0];
      names["is_near"] = d_.compute("is_near and y != trunc(real(y))", names);
    }
    suspects_.emplace_back(*argument, names);
    return names.at("is_near");
  }

  /// Unset if `argument` is linear in `variable`.
  [[nodiscard]] std::optional<Id> curved_slope(Id argument, Id variable) const {
    const auto found = d_.branching_slopes.find({argument, variable});
    if (found == d_.branching_slopes.end() ||
        !Activity(d_, {&found->second, 1}, {&variable, 1}, {}).slides(found->second))
      return std::nullopt;
    return found->second;
  }

  /// Whether a slope of `argument` changes by half while that goes as far as `reach`. A slope that
  /// comes out of a reduction or a loop cannot be taken at another point, so it is assumed to.
  Id turns_within(Id argument, Id reach, Id one) {
    Truth any;
    for (const Id variable : activity_.variables) {
      const std::optional<Id> slope = curved_slope(argument, variable);
      if (!slope) continue;
      const bool is_opaque = std::ranges::any_of(activity_.parts_of({&*slope, 1}), [&](Id id) {
        const Op op = d_[id].op;
        return id != variable && (op == Op::Component || op == Op::Carried || op == Op::Final);
      });
      const Id size = d_.size_of(d_.binary(Operator::Multiply, *slope, one));
      const Id step = d_.binary(Operator::Divide, reach, size);
      const Id change = is_opaque ? size : distance(*slope, shifted(*slope, {{variable, step}}));
      any = either(d_, any,
                   d_.compute("0 < size < inf and not change < size/2",
                              {{"size", size}, {"change", change}}));
    }
    return any.value_or(d_.truth(false));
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
  std::size_t order_;
  const std::set<Id>& squares_;
  /// The arguments that may graze, each with its distance from the branch point and the like.
  std::vector<std::pair<Id, Derivation::Environment>> suspects_;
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

Id unless_grazing(Derivation& d, const Activity& activity, const Derived& derived,
                  const std::set<Id>& squares, const std::function<bool()>& can_replay) {
  GrazingFinder finder(d, activity, derived.order, squares);
  const Truth is_near = finder.is_near(derived.f);
  if (!is_near) return derived.value;
  const Id is_spoilt =
      can_replay() ? finder.is_spoilt(derived.formula, derived.value, *is_near) : d.truth(true);
  return d.compute("is_near ? (is_spoilt ? nan : value) : value",
                   {{"is_near", d.add(Op::Seldom, {}, {*is_near})},
                    {"is_spoilt", is_spoilt},
                    {"value", derived.value}});
}

}  // namespace gridjit::passes
