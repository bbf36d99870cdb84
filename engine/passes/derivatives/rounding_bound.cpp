#include "engine/passes/derivatives/rounding_bound.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "engine/hir/traversal.hpp"

namespace gridjit::passes {

using frontend::Operator;

/// The size of a state's error d, once an iteration has `passed` it on and added its `own`, which
/// is at least the rounding of a result of that `size`. An infinite slope, as that of sqrt(s) at a
/// first value of 0, is tested where it arises.
///
/// Single precision has too few digits to assume that all roundings add up. There they do only in a
/// state that hardly changes, and so rounds the same way each time. Others add as squares do, with
/// a typical size of e/4: the root of m^2 + (e/4)^2 is about m + e^2/(32*m).
constexpr std::string_view kNextError = R"(
  p = abs(passed) < inf ? passed : d; m = abs(p); e = weight*(size < own < inf ? own : size)
  adds_up = ulp < 1e-10 or abs(p - d) <= ulp/slack*m
  adds_up ? m + e : m < e ? e : m + e*(e/(32*m + tiny)))";

RoundingBound::Bound RoundingBound::run(Id formula, Scope& scope) {
  if (scope.known.contains(formula)) return scope.known.at(formula);
  for (const Id id : activity_.parts_of({&formula, 1})) {
    if (scope.known.contains(id)) continue;
    const Active entry = d_.at(id);
    Bound bound;
    if (activity_.slides(id) && !entry.flags.is_tame) {
      bound =
          entry.local_sources().empty() ? of_total(entry, scope.depth) : of_operation(entry, scope);
    }
    scope.known.emplace(id, bound);
  }
  return scope.known[formula];
}

/// `formula` is in the bound e, and the sizes a and b of the first and last operands and v of the
/// result.
RoundingBound::Bound RoundingBound::scaled(const Bound& bound, std::string_view formula,
                                           const Active& entry) {
  if (!bound) return bound;
  return d_.compute(formula, {{"e", *bound},
                              {"a", d_.size_of(entry.sources.front())},
                              {"b", d_.size_of(entry.sources.back())},
                              {"v", d_.size_of(entry.id)}});
}

RoundingBound::Bound RoundingBound::plus(const Bound& a, const Bound& b) {
  if (!a || !b) return a ? a : b;
  return d_.binary(Operator::Add, *a, *b);
}

/// Whether it is the state of a loop that this follows, and no variable.
bool RoundingBound::is_rounded(Id operand) const {
  const Id source = d_.resolve(operand, activity_.variables);
  return errors_ != nullptr && activity_.slides(source) &&
         (d_[source].op == Op::Carried || d_[source].op == Op::Final) &&
         std::ranges::count(activity_.variables, source) == 0;
}

RoundingBound::Bound RoundingBound::of_operation(const Active& entry, Scope& scope) {
  if (floors.is_even(entry)) return of_even(entry, scope);
  const std::span<const Id> in = entry.local_sources();
  const Bound first = scope.known[in.front()];
  const Bound last = scope.known[in.back()];
  const bool rounds = has_rounded_operand(d_, activity_, entry) ||
                      std::ranges::any_of(in, [&](Id operand) { return is_rounded(operand); });
  if (entry.is_sum()) {
    // Terms that cancel are of one size, so the first stands for both.
    const bool may_cancel = rounds && !floors.is_unsigned(entry.id);
    return plus(plus(first, last), may_cancel ? d_.size_of(in[0]) : Bound());
  }
  if (entry.calls("complex")) return plus(first, last);
  // Beside a branch point, these magnify the error of their argument.
  if (entry.calls("asin acos acosh") && rounds)
    return scaled(plus(last, d_.size_of(in.back())), "e/sqrt(abs(1 - a*a) + ulp*e)", entry);
  if (entry.calls("log log2 log10") && last) return scaled(last, "e/a + (v < 0.25 ? 1 : 0)", entry);
  if (entry.calls("cbrt")) return scaled(last, "v == 0 ? cbrt(ulp*e)/ulp : v*(e/a)/3", entry);
  if (entry.calls(kVanishingFunctions) && rounds)
    return scaled(plus(last, d_.size_of(in.back())), "v < 0.25 ? e : 0", entry);
  if (entry.is_product()) return plus(scaled(first, "e*b", entry), scaled(last, "e*a", entry));
  if (entry.is(Operator::Divide))
    return plus(scaled(first, "e/b", entry), scaled(last, "v*(e/b)", entry));
  if (entry.is(Operator::Power)) return scaled(first, "a == 0 ? 0 : b*v*(e/a)", entry);
  if (entry.calls("sqrt")) return scaled(first, "v == 0 ? sqrt(e/ulp) : e/(2*v)", entry);
  if (entry.op == Op::Choice) {
    const Bound middle = scope.known[in[1]];
    if (!middle && !last) return std::nullopt;
    return d_.select(in[0], middle.value_or(d_.real(0)), last.value_or(d_.real(0)));
  }
  const bool keeps_size = entry.is_copy() || entry.op == Op::Derivative ||
                          entry.is(Operator::Negate) || entry.calls("real imag conj");
  return keeps_size ? first : std::nullopt;
}

RoundingBound::Bound RoundingBound::sifted(Id operand, Scope& scope) {
  const Bound own = scope.known[operand];
  return own && sieve_ && scope.depth > 0 && !floors.is_unsigned(operand) ? sieve_(operand, *own)
                                                                          : own;
}

/// To first order, the square of what has rounded to 0 would seem exact.
RoundingBound::Bound RoundingBound::of_even(const Active& entry, Scope& scope) {
  const bool is_norm = entry.op == Op::Norm || entry.calls("abs hypot");
  Bound all;
  for (const Id operand : entry.local_sources().first(is_norm ? entry.sources.size() : 1))
    all = plus(all, sifted(operand, scope));
  if (is_norm) return all;
  if (!entry.is(Operator::Power) || d_.literal_of(entry.sources[1]) == 2)
    return scaled(all, "e*(2*a + ulp*e)", entry);
  return scaled(all, "a == 0 ? (ulp*e)^b/ulp : b*v*(e/a)", entry);
}

RoundingBound::Bound RoundingBound::of_total(const Active& entry, std::size_t depth) {
  // Each level is a recursion.
  constexpr std::size_t kDeepest = 32;
  if (errors_ == nullptr || depth == kDeepest) return std::nullopt;
  if (entry.op == Op::Carried) {
    const Bound error = error_of(entry.id, depth + 1);
    return error ? d_.size_of(*error) : error;
  }
  if (entry.op == Op::Final) {
    const std::map<Id, Id>& bounds = of_loop(entry.operands[0], depth + 1);
    const auto found = bounds.find(entry.operands[1]);
    return found == bounds.end() ? Bound() : found->second;
  }
  if (entry.op != Op::Component) return std::nullopt;
  Scope inside{depth + 1};
  if (!reductions_.contains(entry.id)) reductions_.emplace(entry.id, of_reduction(entry, inside));
  return reductions_.at(entry.id);
}

RoundingBound::Bound RoundingBound::of_reduction(const Active& entry, Scope& inside) {
  const hir::Node& whole = d_[entry.operands[0]];
  const ir::Function& function = whole.function();
  const bool adds = function.is_among("sum mean integrate nansum nanmean");
  const bool picks = function.is_among("min max nanmin nanmax");
  if (!adds && !picks && function.name() != "prod") return std::nullopt;
  const Id term = entry.sources[0];
  Bound each = run(term, inside);
  // Terms of both signs may cancel one another.
  if (adds && !floors.is_unsigned(term)) each = plus(each, d_.size_of(term));
  if (!each) return std::nullopt;
  const std::span<const Id> in = whole.operands;
  const Id original = in.size() > 1 && d_[in[1]].op == Op::Reduce ? in[1] : entry.operands[0];
  const auto fold = [&](std::string_view by, std::string_view formula) {
    const Id terms = d_.compute(formula, {{"e", *each}, {"t", term}, {"m", entry.id}});
    const Id made = d_.add(Op::Reduce, hir::Callee{ir::find_function(by)}, {terms, original});
    return d_.add(Op::Component, hir::Row{0, 0}, {made});
  };
  if (picks) return fold("max", "abs(t - m) <= ulp*e ? e : 0");
  if (!adds) {
    return d_.binary(Operator::Multiply, fold("prod", "abs(t) + ulp*e"),
                     fold("sum", "e == 0 ? 0 : e/(abs(t) + ulp*e)"));
  }
  // An integral along a falling axis has negative weights.
  return d_.size_of(fold(function.name(), function.skips_nan ? "t == t ? e : nan" : "e"));
}

RoundingBound::Bound RoundingBound::error_of(Id carried, std::size_t depth) {
  if (!d_.phi_values.contains(carried)) return std::nullopt;
  add_errors({carried}, depth);
  return errors_->at(carried);
}

/// For the `wanted` state of one loop, and for what of that loop's state it is made from.
void RoundingBound::add_errors(const std::vector<Id>& wanted, std::size_t depth) {
  if (std::ranges::all_of(wanted, [&](Id id) { return errors_->contains(id); })) return;
  const auto region_of = [&](Id id) { return d_.module.states[d_[id].row()].region; };
  const std::size_t region = region_of(wanted[0]);
  const ir::IndexSet inside = d_.loops_within(wanted[0]);
  if (parent_ != nullptr && inside >= d_.loops_within(iterated_)) {
    const bool is_exact = region == region_of(iterated_);
    if (!is_exact) parent_->add_errors(wanted, depth);
    for (const Id id : wanted) errors_->emplace(id, is_exact ? Bound() : parent_->errors_->at(id));
    return;
  }
  std::vector<hir::Cell> cells;
  std::map<Id, Id> changes;
  std::set<Id> between;
  hir::walk(wanted, [&](Id id) -> std::vector<Id> {
    if (!activity_.slides(id) || (d_.type(id).all() & inside) == 0) return {};
    std::vector<Id> sources = d_.at(id).sources;
    if (d_[id].op != Op::Carried || region_of(id) != region) {
      between.insert(id);
      return sources;
    }
    Bound& error = (*errors_)[id];
    const bool is_new = !error;
    if (is_new) {
      error = d_.carried(hir::State::Kind::Derived, region, id);
      cells.push_back({id, sources[0], sources[1]});
    }
    changes.emplace(id, *error);
    return is_new ? sources : std::vector<Id>();
  });
  std::vector<Id> passed;
  for (const hir::Cell& cell : cells) passed.push_back(cell.next);
  passed = d_.push_forward(changes, between, passed);
  StateErrors nested;
  RoundingBound iteration(d_, activity_, nested, sieve_);
  iteration.parent_ = this;
  iteration.iterated_ = wanted[0];
  Scope body{depth};
  const auto own = [&](Id value) { return iteration.run(value, body).value_or(d_.real(0)); };
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const auto& [carried, first, next] = cells[i];
    // Each has a weight of its own, or the errors of two like values would cancel in a difference.
    const Id weight = d_.real(1 + std::fmod(0.382 * static_cast<double>(d_[carried].row()), 0.5));
    const Id error = changes.at(carried);
    const Derivation::Environment names = d_.define(kNextError, {{"d", error},
                                                                 {"passed", passed[i]},
                                                                 {"weight", weight},
                                                                 {"own", own(next)},
                                                                 {"size", d_.size_of(next)}});
    d_.phi_values[error] = {
        d_.binary(Operator::Multiply, weight, own(first)),
        d_.compute(d_.is_complex(error) ? "p == 0 ? a : a*sign(p)" : "copysign(a, p)",
                   {{"a", names.at("")}, {"p", names.at("p")}})};
  }
}

/// One more loop carries the errors of all the state.
const std::map<Id, Id>& RoundingBound::of_loop(Id id, std::size_t depth) {
  const auto [entry, is_new] = loops_.try_emplace(id);
  if (!is_new) return entry->second;
  const hir::Node& loop = d_[id];
  std::vector<hir::Cell> cells = loop.cells();
  std::vector<Id> sliding;
  for (const hir::Cell& cell : cells) {
    if (activity_.slides(cell.carried)) sliding.push_back(cell.carried);
  }
  add_errors(sliding, depth);
  std::map<Id, std::size_t> slots;
  for (const Id carried : sliding) {
    const Bound error = errors_->at(carried);
    if (!error) continue;
    const auto slot = std::ranges::find(cells, *error, &hir::Cell::carried) - cells.begin();
    slots.emplace(carried, slot);
    if (std::cmp_equal(slot, cells.size()))
      cells.push_back({*error, d_.phi_values.at(*error)[0], d_.phi_values.at(*error)[1]});
  }
  if (slots.empty()) return entry->second;
  const Id made = d_.loop_like(loop, loop.operands[1], cells);
  for (const auto& [carried, slot] : slots)
    entry->second.emplace(carried, d_.size_of(d_.final(made, slot)));
  return entry->second;
}

bool has_rounded_operand(const Derivation& d, const Activity& activity, const Active& entry) {
  return std::ranges::any_of(entry.sources, [&](Id operand) {
    return activity.slides(operand) && !d.at(d.resolve(operand)).is_variable();
  });
}

}  // namespace gridjit::passes
