#include "engine/passes/derivatives/rounding_bound.hpp"

#include <algorithm>
#include <vector>

#include "engine/hir/traversal.hpp"

namespace gridjit::passes {

using frontend::Operator;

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

RoundingBound::Bound RoundingBound::of_operation(const Active& entry, Scope& scope) {
  if (floors.is_even(entry)) return of_even(entry, scope);
  const std::span<const Id> in = entry.local_sources();
  const Bound first = scope.known[in.front()];
  const Bound last = scope.known[in.back()];
  const bool rounds = has_rounded_operand(d_, activity_, entry);
  if (entry.is_sum()) {
    // Terms that cancel are of one size, so the first stands for both.
    const bool may_cancel = rounds && !floors.is_unsigned(entry.id);
    return plus(plus(first, last), may_cancel ? d_.size_of(in[0]) : Bound());
  }
  if (entry.calls("complex")) return plus(first, last);
  if (entry.calls(kVanishingFunctions) && rounds)
    return scaled(plus(last, d_.size_of(in.back())), "v < 0.25 ? e : 0", entry);
  if (entry.is_product()) return plus(scaled(first, "e*b", entry), scaled(last, "e*a", entry));
  if (entry.is(Operator::Divide))
    return plus(scaled(first, "e/b", entry), scaled(last, "v*(e/b)", entry));
  if (entry.is(Operator::Power)) return scaled(first, "a == 0 ? 0 : b*v*(e/a)", entry);
  // Outside a reduction or a loop, a radicand that may be negative is tested where its own root is.
  if (entry.calls("sqrt") && (scope.depth > 0 || floors.is_unsigned(in[0])))
    return scaled(sifted(in[0], scope), "v == 0 ? sqrt(e/ulp) : e/(2*v)", entry);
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
  return own && scope.depth > 0 && !floors.is_unsigned(operand) ? sieve_(operand, *own) : own;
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
  constexpr std::size_t kDeepest = 4;
  if (!sieve_ || depth == kDeepest || (entry.op != Op::Component && entry.op != Op::Final))
    return std::nullopt;
  Scope inside{depth + 1};
  if (entry.op == Op::Final) {
    const std::map<Id, Id>& bounds = of_loop(entry.operands[0], inside);
    const auto found = bounds.find(entry.operands[1]);
    return found == bounds.end() ? Bound() : found->second;
  }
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

/// Whether a state reaches its next value in several ways, or through other state. Its errors may
/// then undo themselves, as they do in s = s - s/2 and in Newton's method, while their bound grows.
bool RoundingBound::feeds_back(const hir::Cell& cell) const {
  std::map<Id, std::size_t> ways{{cell.carried, 1}};
  std::vector<Id> leaves;
  for (const Id id : activity_.parts_of({&cell.next, 1})) {
    const Active entry = d_.at(id);
    if (id == cell.carried || entry.is_flat) continue;
    const std::span<const Id> in = entry.local_sources();
    if (in.empty()) leaves.push_back(id);
    std::size_t count = 0;
    for (const Id operand : in) count += ways[operand];
    ways[id] = entry.op == Op::Choice ? std::max(ways[in[1]], ways[in[2]])
                                      : std::min<std::size_t>(count, 2);
  }
  // The state of a loop round this one leads back to it, but not within one run of it.
  const std::size_t region = d_.module.states[d_[cell.carried].row()].region;
  const ir::IndexSet loop = d_.module.space.loop(d_.module.regions[region].depth);
  bool returns = false;
  hir::walk(leaves, [&](Id id) {
    returns = returns || id == cell.carried;
    return activity_.slides(id) && (d_.type(id).all() & loop) != 0 ? d_.at(id).sources
                                                                   : std::vector<Id>();
  });
  return returns || ways[cell.next] > 1;
}

/// Those that may cancel, or read one that may. State that feeds back is taken for exact.
std::vector<hir::Cell> RoundingBound::rounded_cells(const hir::Node& loop, Scope& inside) {
  // Each is traced through the whole body.
  constexpr std::size_t kMostCells = 256;
  std::vector<hir::Cell> rest = loop.cells();
  if (rest.size() > kMostCells) return {};
  std::erase_if(rest, [&](const hir::Cell& cell) {
    return !activity_.slides(cell.carried) || feeds_back(cell);
  });
  std::vector<hir::Cell> rounded;
  std::map<Id, std::vector<hir::Cell>> readers;
  for (const hir::Cell& cell : rest) {
    if (run(cell.first, inside) || run(cell.next, inside)) {
      rounded.push_back(cell);
      continue;
    }
    for (const Id part : activity_.parts_of({&cell.next, 1})) {
      if (d_[part].op == Op::Carried) readers[part].push_back(cell);
    }
  }
  for (std::size_t i = 0; i < rounded.size(); ++i) {
    for (const hir::Cell& reader : readers[rounded[i].carried]) {
      if (std::ranges::count(rounded, reader.carried, &hir::Cell::carried) == 0)
        rounded.push_back(reader);
    }
  }
  return rounded;
}

/// One more loop carries the bounds of all the state.
const std::map<Id, Id>& RoundingBound::of_loop(Id id, Scope& inside) {
  const auto [entry, is_new] = loops_.try_emplace(id);
  if (!is_new) return entry->second;
  const hir::Node& loop = d_[id];
  const std::vector<hir::Cell> rounded = rounded_cells(loop, inside);
  if (rounded.empty()) return entry->second;
  std::vector<hir::Cell> cells = loop.cells();
  const std::size_t slot = cells.size();
  Scope body{inside.depth};
  for (const hir::Cell& cell : rounded) {
    const Id carried = d_.carried(hir::State::Kind::Derived, loop.row(), d_.size_of(cell.carried));
    body.known.emplace(cell.carried, carried);
    cells.push_back({carried, run(cell.first, inside).value_or(d_.real(0)), carried});
  }
  for (std::size_t i = 0; i < rounded.size(); ++i)
    cells[slot + i].next = run(rounded[i].next, body).value_or(d_.real(0));
  const Id made = d_.loop(loop.row(), loop.operands[0], loop.operands[1], loop.operands[2], cells);
  for (std::size_t i = 0; i < rounded.size(); ++i)
    entry->second.emplace(rounded[i].carried, d_.final(made, slot + i));
  return entry->second;
}

bool has_rounded_operand(const Derivation& d, const Activity& activity, const Active& entry) {
  return std::ranges::any_of(entry.sources, [&](Id operand) {
    return activity.slides(operand) && !d.at(d.resolve(operand)).is_variable();
  });
}

}  // namespace gridjit::passes
