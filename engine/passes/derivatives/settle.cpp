#include "engine/passes/derivatives/settle.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <unordered_set>

#include "engine/hir/traversal.hpp"
#include "engine/passes/derivatives/branch_points.hpp"
#include "engine/passes/derivatives/one_sided.hpp"
#include "engine/passes/derivatives/taken_parts.hpp"
#include "engine/passes/derivatives/wide_range.hpp"

namespace gridjit::passes {
namespace {

using frontend::Operator;

/// A limit takes many nodes for each part of a formula, and a copy takes one.
constexpr std::size_t kMostPartsForLimit = 1000;
constexpr std::size_t kMostPartsToCopy = 50'000;

/// As in all(x == 0 for n) ? 1 : expm1(x)/x. No limit can be taken through a reduction's terms.
void refuse_patch_by_reduction(const Derivation& d, const Activity& activity) {
  const auto slides = [&](Id value) { return activity.slides(value); };
  const auto finds_point = [&](Id id) {
    const Active& entry = d.at(id);
    return (entry.is(Operator::Equal) || entry.is(Operator::NotEqual)) &&
           std::ranges::any_of(entry.sources, slides);
  };
  for (const Id id : activity.moving()) {
    const Active& entry = d.at(id);
    if (entry.op != Op::Component || !entry.is_flat) continue;
    const ir::Function& function = d[entry.operands[0]].function();
    if (function.numbers_terms()) continue;
    if (std::ranges::none_of(entry.sources, slides) &&
        std::ranges::none_of(activity.parts_of(entry.sources), finds_point))
      continue;
    hir::refuse(
        fmt::format("{} tests the variable for single values, at which no derivative can be "
                    "found; test for an interval, as in abs(x - a) < 1e-9",
                    function.name()));
  }
}

/// `value`, or NaN where the `bound` on its rounding is not small beside it. The
/// bound is not finite where the plain formula failed. A limit at a step stands then, and so does a
/// tail.
Id unless_cancelled(Derivation& d, Id value, Id f, Id bound, Id is_near, Id at_step) {
  return d.compute(R"(
    is_kept = bound + size < inf ? bound*ulp <= slack*size : at_step or size + scale == 0
    is_near ? (is_kept ? value : nan) : value)",
                   {{"is_near", d.add(Op::Seldom, {}, {is_near})},
                    {"at_step", at_step},
                    {"bound", bound},
                    {"value", value},
                    {"size", d.size_of(value)},
                    {"scale", d.size_of(f)}});
}

}  // namespace

std::optional<Id> Settler::tie_in(Id test) {
  const Id truth = d_.binary(Operator::NotEqual, test, d_.real(0));
  const Derivation::With passive(d_, {.is_passive = true});
  return find_doubts(d_, Activity(d_, {&truth, 1}, variables_, loops), truth).at_step;
}

/// A replay computes what both sides of each choice need. That would run a host's function where
/// the formula does not.
bool Settler::can_replay(const Activity& activity, std::span<const Id> roots,
                         std::size_t most_parts) const {
  constexpr std::size_t kMostGrowth = 200'000;
  const auto is_conversion = [&](Id id) { return d_[id].op == Op::Real; };
  const std::set<Id> parts = activity.parts_of(roots);
  if (parts.size() >
          most_parts + static_cast<std::size_t>(std::ranges::count_if(parts, is_conversion)) ||
      d_.growth() > kMostGrowth)
    return false;
  if (!d_.has_natives) return true;
  bool chooses = false;
  bool calls_host = false;
  hir::walk({roots.begin(), roots.end()}, [&](Id id) {
    const hir::Node& node = d_[id];
    calls_host =
        calls_host || node.op == Op::Native || node.op == Op::Final || node.op == Op::Search;
    chooses = chooses || node.op == Op::Choice || node.is_and() || node.is_or();
    return node.op == Op::Store || node.op == Op::Carried ? std::span<const Id>() : node.operands;
  });
  return !calls_host || !chooses;
}

std::pair<Id, std::optional<Id>> Settler::mend(const Activity& activity, Id formula, Id f,
                                               Destination destination, const Doubts& doubts) {
  std::optional<Id> doubt = doubts.at_step ? doubts.at_step : doubts.may_fail;
  if (doubts.at_step && doubts.may_fail)
    doubt = d_.binary(Operator::Or, *doubts.at_step, *doubts.may_fail);
  if (!doubt || d_.is_false(*doubt)) return {formula, {}};
  const Id never = d_.truth(false);
  Derivation::Environment names{{"plain", formula},
                                {"f", f},
                                {"wide", formula},
                                {"at_step", doubts.at_step.value_or(never)},
                                {"is_far", doubts.out_of_range.value_or(never)}};
  const auto compute = [&](std::string_view text) { return d_.compute(text, names); };
  // Outside the function's domain there is nothing to find.
  names["is_lost"] = doubts.may_fail ? compute("is_far or not isfinite(plain) and f == f") : never;
  Id settled = compute("at_step or is_lost ? nan : plain");
  Id is_level = compute("not at_step");
  if (can_replay(activity, std::array{formula, f}, kMostPartsForLimit)) {
    if (doubts.out_of_range) {
      const Id is_wanted = compute("is_lost and not at_step");
      // The choice earns the loop a branch.
      names["wide"] =
          d_.select(is_wanted, in_wide_range(d_, activity, formula, is_wanted), formula);
    }
    settled = names["wide"];
    if (doubts.at_step || doubts.has_roots) {
      const Id is_wanted = compute("at_step or is_lost and not isfinite(wide)");
      const OneSided sides = one_sided_limits(d_, activity, loops, formula, f, is_wanted);
      names.insert({{"is_wanted", is_wanted},
                    {"mean", sides.mean},
                    {"is_level", sides.is_level},
                    {"leap", sides.leap},
                    {"is_steep", sides.is_steep},
                    {"is_state", d_.truth(destination == Destination::State)}});
      // A choice that masks a pole or a vertical tangent, as p > 0 ? p*log(p) : 0 does, keeps its
      // own slope.
      settled = compute(R"(
        is_sure = (isfinite(mean) or mean == plain) and (not is_state or is_level and leap <= blur*abs(f))
        not is_wanted ? wide : leap == inf or is_steep ? plain : is_sure ? mean : nan)");
      is_level = compute("not is_wanted or is_level or leap == inf");
    }
  }
  const Id is_in_doubt = d_.add(Op::Seldom, {}, {*doubt});
  const Id value = d_.select(is_in_doubt, settled, formula);
  if (destination != Destination::Term || !doubts.at_step) return {value, {}};
  return {value, d_.select(is_in_doubt, is_level, d_.truth(true))};
}

Id Settler::settle(Id formula, Id operand, Destination destination) {
  const Id f = d_.function_behind(operand);
  const Activity activity(d_, std::array{formula, f}, variables_, loops);
  refuse_patch_by_reduction(d_, activity);
  std::vector sources{formula};
  Id value{};
  {
    const Derivation::With passive(d_, {.is_passive = true});
    Doubts doubts = find_doubts(d_, activity, formula);
    // A later iteration takes the state not to have jumped.
    if (destination == Destination::State && !doubts.at_step)
      doubts.at_step = find_doubts(d_, activity, f).at_step;
    const auto [mended, is_level] = mend(activity, formula, f, destination, doubts);
    value = mended;
    if (is_level) sources.insert(sources.end(), {*is_level, operand});
    const std::size_t order = d_.order_of(operand) + 1;
    const auto point = near_removable_point(d_, activity, formula, f, order, slope_of_);
    const Truth is_near = point ? Truth(point->is_near) : Truth();
    if (point && point->bound)
      value = unless_cancelled(d_, value, f, *point->bound, point->is_near,
                               doubts.at_step.value_or(d_.truth(false)));
    value = unless_grazing(
        d_, activity, loops, state_errors_, {f, order, formula, value, is_near},
        [&] { return can_replay(activity, std::array{formula, f}, kMostPartsToCopy); });
  }
  return d_.derivative(sources, value, variables_.front(), operand,
                       destination == Destination::Result ? std::optional(operand) : std::nullopt);
}

}  // namespace gridjit::passes
