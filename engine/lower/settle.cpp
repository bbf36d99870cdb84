#include "engine/lower/settle.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <unordered_set>

#include "engine/lower/doubts.hpp"
#include "engine/lower/one_sided.hpp"
#include "engine/lower/rounding_bound.hpp"
#include "engine/lower/wide_range.hpp"
#include "frontend/limits.hpp"

namespace gridjit::lower {
namespace {

using frontend::Operator;

/// As in all(x == 0 for n) ? 1 : expm1(x)/x. No limit can be taken through a reduction's terms.
void refuse_patch_by_reduction(const Tape& tape, const Motion& motion) {
  const auto slides = [&](const Number& value) { return motion.slides(value); };
  const auto finds_point = [&](Trace trace) {
    const Tape::Entry& entry = tape[trace];
    return (entry.is(Operator::Equal) || entry.is(Operator::NotEqual)) &&
           std::ranges::any_of(entry.operands, slides);
  };
  for (const Trace trace : motion.moving()) {
    const Tape::Entry& entry = tape[trace];
    if (entry.kind != Origin::Kind::Reduction || !entry.is_flat ||
        entry.function->name().starts_with("arg"))
      continue;
    if (std::ranges::none_of(entry.operands, slides) &&
        std::ranges::none_of(motion.parts_of(entry.operands), finds_point))
      continue;
    refuse(
        fmt::format("{} tests the variable for single values, at which no derivative can be "
                    "found; test for an interval, as in abs(x - a) < 1e-9",
                    entry.function->name()));
  }
}

/// Marks a truth that holds at few points, so that what it chooses is kept out of the others' way.
Scalar seldom(ir::Graph& graph, Scalar truth) {
  return {graph.add(ir::Op::Or, ir::Type::Bool, std::array{truth.node, truth.node}, ir::kSeldom)};
}

/// `value`, or NaN where the `bound` on its rounding is not small beside it. The
/// bound is not finite where the plain formula failed. A limit at a step stands then, and so does a
/// tail.
Number unless_cancelled(Draft& draft, const Number& value, const Number& f, const Number& bound,
                        Scalar is_near, Scalar at_step) {
  Algebra& algebra = draft.algebra;
  const Algebra::Environment names =
      algebra.define(R"(
    is_kept = bound + size < inf ? bound*ulp <= slack*size : at_step or size + scale == 0
    is_near ? (is_kept ? value : nan) : value)",
                     {{"is_near", seldom(draft.program.graph, is_near)},
                      {"at_step", at_step},
                      {"bound", bound},
                      {"value", value},
                      {"size", size_of(algebra, value)},
                      {"scale", size_of(algebra, f)}});
  return algebra.reading(names.at(""), {&value, 1});
}

}  // namespace

std::optional<Scalar> Settler::tie_in(const Number& test) {
  const Number truth = draft_.algebra.binary(Operator::NotEqual, test, draft_.math.real(0));
  const Motion motion(draft_, {&truth, 1}, variables_, loops);
  effort_ += motion.effort();
  return find_doubts(draft_, motion, truth).at_step;
}

/// A replay takes many nodes for each entry, and computes what both sides of each choice need. That
/// would run a host's function where the formula does not.
bool Settler::can_replay(const Motion& motion, std::span<const Number> roots) const {
  constexpr std::size_t kMostEntries = 1000;
  const ir::Graph& graph = draft_.program.graph;
  const std::set<Trace> parts = motion.parts_of(roots);
  if (parts.size() > kMostEntries || graph.size() > 2 * frontend::kMaxOperations) return false;
  if (draft_.program.natives.empty()) return true;
  std::vector<ir::NodeId> pending;
  for (const Number& root : roots)
    pending.insert(pending.end(), {root.real.node, root.imaginary.value_or(root.real).node});
  bool chooses = false;
  bool calls_host = false;
  for (std::unordered_set<ir::NodeId> seen; !pending.empty();) {
    const ir::Node& node = graph[pending.back()];
    const bool is_new = seen.insert(pending.back()).second;
    pending.pop_back();
    calls_host = calls_host || node.op == ir::Op::Native || node.op == ir::Op::Final;
    chooses = chooses || node.is_choice();
    if (is_new) std::ranges::copy(draft_.program.needs_of(node), std::back_inserter(pending));
  }
  return !calls_host || !chooses;
}

Number Settler::settle(const Number& formula, const Number& operand, Destination destination) {
  constexpr std::size_t kMostEffort = 10'000'000;
  Arithmetic& math = draft_.math;
  Algebra& algebra = draft_.algebra;
  const Number f = draft_.tape.function_behind(operand);
  const std::array roots{formula, f};
  const Motion motion(draft_, roots, variables_, loops);
  effort_ += motion.effort();
  if (effort_ > kMostEffort) draft_.check_size(effort_);
  refuse_patch_by_reduction(draft_.tape, motion);
  Doubts doubts = find_doubts(draft_, motion, formula);
  // A later turn takes the state not to have jumped.
  if (destination == Destination::State && !doubts.at_step)
    doubts.at_step = find_doubts(draft_, motion, f).at_step;

  const Scalar never = math.truth(false);
  Algebra::Environment names =
      algebra.define("plain", {{"plain", formula},
                               {"f", f},
                               {"wide", formula},
                               {"at_step", doubts.at_step.value_or(never)},
                               {"is_far", doubts.out_of_range.value_or(never)}});
  const auto compute = [&](std::string_view text) { return algebra.define(text, names).at(""); };
  std::optional<Scalar> doubt;
  const auto add_doubt = [&](std::optional<Scalar> more) {
    if (more) doubt = doubt ? math.binary(Operator::Or, *doubt, *more) : more;
  };
  add_doubt(doubts.at_step);
  add_doubt(doubts.may_fail);

  std::vector<Number> operands{formula};
  Number value = formula;
  const auto is_never = [&](Scalar truth) { return truth.node == never.node; };
  if (doubt && !is_never(*doubt)) {
    // Outside the function's domain there is nothing to find.
    names["is_lost"] =
        doubts.may_fail ? compute("is_far or not isfinite(plain) and f == f") : never;
    Number settled = compute("at_step or is_lost ? nan : plain");
    Number is_level = compute("not at_step");
    if (can_replay(motion, roots)) {
      if (doubts.out_of_range) {
        const Number is_wanted = compute("is_lost and not at_step");
        // The choice earns the loop a branch.
        names["wide"] = algebra.select(
            is_wanted, in_wide_range(draft_, motion, formula, is_wanted.real), names["plain"]);
      }
      settled = names["wide"];
      if (doubts.at_step || doubts.has_roots) {
        const Number is_wanted = compute("at_step or is_lost and not isfinite(wide)");
        const OneSided sides = one_sided_limits(draft_, motion, loops, formula, f, is_wanted.real);
        names.insert({{"is_wanted", is_wanted},
                      {"mean", sides.mean},
                      {"is_level", sides.is_level},
                      {"leap", sides.leap},
                      {"is_steep", sides.is_steep},
                      {"is_state", math.truth(destination == Destination::State)}});
        // A choice that masks a pole or a vertical tangent, as p > 0 ? p*log(p) : 0 does, keeps its
        // own slope.
        settled = compute(R"(
          is_sure = (isfinite(mean) or mean == plain) and (not is_state or is_level and leap <= blur*abs(f))
          not is_wanted ? wide : leap == inf or is_steep ? plain : is_sure ? mean : nan)");
        is_level = compute("not is_wanted or is_level or leap == inf");
      }
    }
    names.insert_or_assign("settled", settled);
    names.insert_or_assign("is_level", is_level);
    names["doubt"] = seldom(draft_.program.graph, *doubt);
    value = algebra.reading(compute("doubt ? settled : plain"), {&formula, 1});
    if (destination == Destination::Term && doubts.at_step)
      operands.insert(operands.end(), {compute("doubt ? is_level : true"), operand});
  }
  const std::size_t order = draft_.tape.order_of(operand) + 1;
  if (const auto is_near = near_removable_point(draft_, motion, formula, f, order, slope_of_)) {
    if (const std::optional<Number> bound = rounding_bound(draft_, motion, formula))
      value = unless_cancelled(draft_, value, f, *bound, *is_near, doubts.at_step.value_or(never));
  }
  return draft_.tape.record({.kind = Origin::Kind::Derivative,
                             .which = variables_.front(),
                             .of = f.trace,
                             .order = order},
                            operands, value);
}

}  // namespace gridjit::lower
