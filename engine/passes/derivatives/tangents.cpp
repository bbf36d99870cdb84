#include "engine/passes/derivatives/tangents.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "engine/hir/traversal.hpp"
#include "engine/passes/derivatives/branch_points.hpp"
#include "engine/passes/numbers/complex_forms.hpp"

namespace gridjit::passes {

using frontend::Operator;

Tangents::Tangents(Derivation& d, std::vector<Id> variables)
    : d_(d),
      variables_(std::move(variables)),
      settler_(d, variables_, [this](Id value) { return of(value); }),
      even_powers_(d, variables_) {}

void Tangents::add(const std::set<Id>& dependent) {
  settler_.loops = {};
  finals_.clear();
  for (const Id id : dependent) {
    const std::optional<Id> rewritten = even_powers_.visit(d_.at(id));
    if (rewritten && !tangents_.contains(id)) tangents_.emplace(id, of_rewritten(*rewritten));
    visit(id);
    if (d_[id].op != Op::Carried || id == variables_.front()) continue;
    settler_.loops.of_state.emplace(id, or_zero(id));
    if (!d_.phi_values.contains(or_zero(id))) settler_.loops.state_of.emplace(or_zero(id), id);
  }
}

void Tangents::seed(const std::map<Id, Id>& given, const std::set<Id>& dependent) {
  tangents_.insert(given.begin(), given.end());
  for (const Id id : dependent) visit(id);
}

void Tangents::visit(Id id) {
  if (tangents_.contains(id)) return;
  tangents_.emplace(id, id == variables_.front() ? d_.real(1) : differentiate(d_.at(id)));
  d_.spend(0);
}

/// A rewritten node is a few operations on nodes that have been visited or do not depend on the
/// variable.
Tangents::Tangent Tangents::of_rewritten(Id rewritten) {
  std::set<Id> parts;
  hir::walk({rewritten}, [&](Id id) -> std::span<const Id> {
    const Active entry = d_.at(id);
    if (!d_.is_active(id) || tangents_.contains(id) || entry.is_flat ||
        (entry.op != Op::Operator && entry.op != Op::Real && !entry.calls("abs2")))
      return {};
    parts.insert(id);
    return entry.operands;
  });
  for (const Id id : parts) {
    if (std::ranges::any_of(d_[id].operands, [&](Id operand) { return of(operand).has_value(); }))
      visit(id);
  }
  return of(rewritten);
}

Id Tangents::derivative(Id f, bool is_settled) {
  if (is_settled) return settled(f, Destination::Result);
  return d_.derivative({or_zero(f)}, or_zero(f), variables_.front(), f, f);
}

Tangents::Tangent Tangents::of(Id value) const {
  const auto found = tangents_.find(value);
  return found == tangents_.end() ? Tangent() : found->second;
}

Id Tangents::expand_tame(std::string_view formula, std::string_view parameters,
                         std::span<const Id> arguments) {
  const Derivation::With tame(d_, {.is_tame = true});
  return d_.expand(formula, parameters, arguments);
}

/// Where a choice makes `inner` 0 the outer factor does not count, since it may well be infinite
/// there, as in sqrt(max(x, 0)).
Tangents::Tangent Tangents::chain(Id outer, Tangent inner) {
  constexpr std::size_t kMostChoices = 4;
  if (!inner || is_literally(*inner, 0)) return std::nullopt;
  if (is_literally(outer, 1)) return inner;
  std::vector<std::span<const Id>> choices;
  Id rest = *inner;
  while (d_.is_active(rest) && d_[rest].op == Op::Choice && choices.size() < kMostChoices) {
    const std::span<const Id> in = d_[rest].operands;
    if (is_literally(in[1], 0) == is_literally(in[2], 0)) break;
    choices.push_back(in);
    rest = in[is_literally(in[1], 0) ? 2 : 1];
  }
  Id product = is_literally(rest, 1) ? outer : d_.binary(Operator::Multiply, outer, rest);
  for (const std::span<const Id> in : choices | std::views::reverse)
    product = is_literally(in[1], 0) ? d_.select(in[0], in[1], product)
                                     : d_.select(in[0], product, in[2]);
  return product;
}

Tangents::Tangent Tangents::plus(Tangent a, Tangent b) {
  if (!a || !b) return a ? a : b;
  return d_.binary(Operator::Add, *a, *b);
}

Tangents::Tangent Tangents::minus(Tangent a, Tangent b) {
  if (!b) return a;
  return a ? d_.binary(Operator::Subtract, *a, *b) : chain(d_.real(-1), b);
}

Tangents::Tangent Tangents::differentiate(const Active& entry) {
  const std::vector<Id>& in = entry.sources;
  const auto refuse_through = [](std::string_view what) {
    hir::refuse(fmt::format("no derivative can be taken through {}", what));
  };
  if (entry.is_copy()) return of(in[0]);
  if (entry.reads_array()) refuse_array(entry);
  if (const std::optional<Id> argument = branching_argument(d_, entry)) {
    if (const Tangent slope = of(*argument))
      d_.branching_slopes[{*argument, variables_.front()}] = *slope;
  }
  switch (entry.op) {
    case Op::Carried:
      return d_.carried(hir::State::Kind::Derived, d_.module.states[entry.row()].region, entry.id);
    case Op::Final: return of_final(entry);
    case Op::Operator: return of_operator(entry);
    case Op::Choice:
      if (!of(in[1]) && !of(in[2])) return std::nullopt;
      return d_.select(in[0], or_zero(in[1]), or_zero(in[2]));
    case Op::Call: return of_call(entry);
    case Op::Derivative:
      return in.size() == 1 ? of(in[0]) : d_.select(in[1], or_zero(in[0]), d_.real(std::nan("")));
    case Op::Norm: return of_norm(entry);
    case Op::Component: return of_reduction(entry);
    case Op::Native: refuse_through(std::get<const ir::Native*>(entry.attribute)->name); break;
    case Op::Opaque: refuse_through(d_.module.labels[entry.row()]); break;
    default: refuse_through("an array that the formula assigns");
  }
  return std::nullopt;
}

void Tangents::refuse_array(const Active& entry) const {
  const hir::Node& by = d_[variables_.front()];
  if (by.op == Op::Axis) refuse_derivative_of_array(d_.module, entry.row(), by.row());
  hir::refuse(
      fmt::format("a derivative by {0} is taken element by element, so {0} cannot also be a "
                  "table or have subscripts",
                  d_.module.buffers[entry.row()].name));
}

void refuse_derivative_of_array(const hir::Module& module, std::size_t buffer, std::size_t axis) {
  hir::refuse(
      fmt::format("{0} is read as an array, which has no derivative by the axis {1}; write a "
                  "stencil, as in d[i] = ({0}[i+1] - {0}[i-1])/(2*spacing({1})), or 0 if {0} is "
                  "constant along {1}",
                  module.buffers[buffer].name, module.names.axes[axis]));
}

void Tangents::require_real_variable(std::string_view function) const {
  if (!d_.is_complex(variables_.front())) return;
  hir::refuse(
      fmt::format("{} has no derivative by a complex variable; differentiate by its real and "
                  "imaginary parts",
                  function));
}

Tangents::Tangent Tangents::of_operator(const Active& entry) {
  const Id a = entry.sources.front();
  const Id b = entry.sources.back();
  switch (entry.sign()) {
    case Operator::Negate: return minus({}, of(a));
    case Operator::Add: return plus(of(a), of(b));
    case Operator::Subtract: return minus(of(a), of(b));
    case Operator::Divide:
      return chain(
          d_.binary(Operator::Divide, d_.real(1), b),
          of(a) ? minus(of(a), chain(entry.id, of(b))) : chain(entry.id, minus({}, of(b))));
    case Operator::Modulo:
      return minus(of(a), chain(d_.binary(Operator::FloorDivide, a, b), of(b)));
    case Operator::Power: return of_power(entry);
    default: return plus(chain(b, of(a)), chain(a, of(b)));
  }
}

/// x^0 has the slope 0 even at x = 0, and so has 0^y.
Tangents::Tangent Tangents::of_power(const Active& entry) {
  const Id base = entry.sources[0];
  const Id exponent = entry.sources[1];
  const bool widens = entry.type.is_complex && !d_.is_complex(base);
  const std::array values{widens ? d_.call("complex", {base, d_.real(0)}) : base, exponent,
                          entry.id};
  Tangent total;
  if (of(base) && !is_literally(exponent, 0)) {
    const bool is_literal = d_.literal_of(exponent).has_value();
    total =
        chain(d_.expand(is_literal ? "y*x^(y - 1)" : "y == 0 ? 0 : y*x^(y - 1)", "x y f", values),
              of(base));
  }
  if (!of(exponent)) return total;
  return plus(total,
              chain(d_.expand("x == 0 and f == 0 ? 0 : f*log(x)", "x y f", values), of(exponent)));
}

Tangents::Tangent Tangents::of_call(const Active& entry) {
  const ir::Function& function = entry.function();
  const Id first = entry.sources[0];
  if (const std::string_view form = tangent_form_of(function.name());
      d_.is_complex(first) && !form.empty()) {
    if (!of(first)) return std::nullopt;
    require_real_variable(function.name());
    return d_.expand(form, "z w", std::array{first, or_zero(first)});
  }
  const std::string names = fmt::format("{} f", function.parameters);
  Tangent total;
  for (std::size_t i = 0; i < entry.sources.size(); ++i) {
    const std::string_view slope = function.slopes.at(i);
    if (!of(entry.sources[i]) || slope == "0") continue;
    if (slope.empty())
      hir::refuse(fmt::format("{} has no derivative by its argument {}", function.name(),
                              ir::words(function.parameters)[i]));
    std::vector<Id> values;
    for (const Id source : entry.sources) {
      // Unless (n + 1) - 1 is n, the kth derivative of jn has 2^k orders.
      const std::optional<double> order =
          function.slopes.at(values.size()).empty() ? d_.literal_of(source) : std::nullopt;
      values.push_back(order ? d_.real(*order) : d_.as_real(source));
    }
    values.push_back(entry.id);
    const Id outer = function.name() == "heaviside" ? d_.expand(slope, names, values)
                                                    : expand_tame(slope, names, values);
    total = plus(total, chain(outer, of(entry.sources[i])));
  }
  return total;
}

Tangents::Tangent Tangents::of_norm(const Active& entry) {
  Tangent total;
  for (const Id component : entry.sources) {
    if (!of(component)) continue;
    require_real_variable("norm");
    const Id slope = d_.expand("conj(v)/f", "v f", std::array{component, entry.id});
    total = plus(total, chain(slope, of(component)));
  }
  return total ? d_.call("real", {*total}) : total;
}

Tangents::Tangent Tangents::of_reduction(const Active& entry) {
  const Id term = entry.sources[0];
  if (!of(term)) return std::nullopt;
  const hir::Node& original = d_[entry.operands[0]];
  const ir::Function& function = original.function();
  if ((d_.module.bound_set(original) & d_.type(variables_.front()).all()) != 0) {
    hir::refuse(
        fmt::format("the variable differs from one term of {0} to the next, so {0} has no one "
                    "derivative by it; differentiate the term instead",
                    function.name()));
  }
  const Id slope = settled(term, Destination::Term);
  if (function.total == ir::Total::Extreme && function.is_running)
    hir::refuse(
        fmt::format("{} has no derivative here; write min or max with a filter, as in max(u[j] for "
                    "j if j <= i)",
                    function.name()));
  if (function.total == ir::Total::Extreme) return of_extreme(entry, slope);
  if (function.measures_spread()) return of_spread(entry, slope);
  if (function.total == ir::Total::LogSumExp) return of_log_sum_exp(entry, slope);
  const auto fold = [&](std::string_view by, std::string_view formula) {
    return component(reduce(entry, by, expand_tame(formula, "t d", std::array{term, slope})));
  };
  if (function.total == ir::Total::Product) {
    const std::array parts{fold("sum", "t == 0"), fold("prod", "t == 0 ? 1 : t"),
                           fold("sum", "d/t"), fold("sum", "t == 0 ? d : 0")};
    const Id value =
        d_.compute("zeros == 0 ? p*a : zeros == 1 ? p*b : 0",
                   {{"zeros", parts[0]}, {"p", parts[1]}, {"a", parts[2]}, {"b", parts[3]}});
    // Where a factor is 0 this has the right value, but not the right slope.
    return d_.add(Op::Opaque,
                  hir::Row{d_.module.label("the derivative of a product over an index")},
                  {value, parts[0], parts[1], parts[2], parts[3]});
  }
  if (!function.skips_nan) return fold(function.name(), "d");
  // A term that is NaN at one point alone is patched there by 0.
  const auto or_none = [&](Id part) {
    return d_.expand("t == t ? d : 0", "t d", std::array{term, part});
  };
  const Id kept = settler_.settle(or_none(or_zero(term)), or_none(term), Destination::Term);
  const Id total = component(reduce(entry, "sum", kept));
  return function.total == ir::Total::Sum
             ? total
             : d_.binary(Operator::Divide, total, fold("sum", "t == t"));
}

Id Tangents::reduce(const Active& like, std::string_view function, Id terms) {
  const std::span<const Id> in = d_[like.operands[0]].operands;
  const Id original = in.size() > 1 && d_[in[1]].op == Op::Reduce ? in[1] : like.operands[0];
  return d_.add(Op::Reduce, hir::Callee{ir::find_function(function)}, {terms, original});
}

/// Among tied terms, the steepest wins on one side and the least steep on the other, so their mean
/// is that of the two slopes. For a higher derivative, or where a tied term has a kink of its own,
/// which of them wins is not known.
Id Tangents::of_extreme(const Active& entry, Id slope) {
  const Id term = entry.sources[0];
  const hir::Node& original = d_[entry.operands[0]];
  const bool is_least = original.function().fold == ir::Fold::Least;
  Id is_there = expand_tame("t == m", "t m", std::array{term, entry.id});
  if (d_.module.signature.math == Math::Fast) {
    // The term may then round otherwise than it did in the step that found the extreme.
    const Derivation::With passive(d_, {.is_passive = true});
    const Id first =
        reduce(entry, is_least ? "argmin" : "argmax",
               d_.compute(is_least ? "t == t ? t : inf" : "t == t ? t : -inf", {{"t", term}}));
    Id is_first = d_.truth(true);
    std::size_t k = 0;
    for (const std::size_t index : d_.module.bound_by(original)) {
      is_first = d_.binary(
          Operator::And, is_first,
          d_.binary(Operator::Equal, d_.add(Op::Position, hir::Row{index}), component(first, k++)));
    }
    is_there = d_.binary(Operator::Or, is_there, is_first);
  }
  std::vector<Id> sides;
  for (const std::string_view formula : {"c ? d : -inf", "c ? -d : -inf"}) {
    const Id side = d_.expand(formula, "c d", std::array{is_there, slope});
    sides.push_back(d_.derivative({side}, side, variables_.front()));
  }
  const Id both = reduce(entry, "max", d_.vector(sides));
  const std::array ends{component(both, 0), component(both, 1)};
  const Id agree = d_.compute("abs(a + b) <= 256*blur*abs(a)", {{"a", ends[0]}, {"b", ends[1]}});
  Id mean = d_.expand("a/2 - b/2", "a b", ends);
  if (d_[term].op == Op::Derivative || settler_.may_hide_kink(term)) {
    mean = d_.select(agree, mean, d_.real(std::nan("")));
  } else if (const std::vector<Id> own = d_.at(slope).sources; own.size() > 1) {
    const Id kinks = component(reduce(
        entry, "sum", d_.compute("c and not is_level", {{"c", is_there}, {"is_level", own[1]}})));
    mean = d_.select(d_.compute("agree or kinks == 0", {{"agree", agree}, {"kinks", kinks}}), mean,
                     d_.real(std::nan("")));
  }
  const Id made = d_.derivative({mean, agree, entry.id}, mean, variables_.front());
  d_.half_jumps[made] =
      d_.compute(is_least ? "-a/2 - b/2" : "a/2 + b/2", {{"a", ends[0]}, {"b", ends[1]}});
  return made;
}

/// The slope of var is twice the covariance of the terms and their slopes. Both are measured from
/// their means, so that the rounding of either mean counts only in the second order. Where std is 0
/// it may have a kink, and its slope is NaN, as that of the root of any sum is.
Id Tangents::of_spread(const Active& entry, Id slope) {
  const bool is_root = d_[entry.operands[0]].function().total == ir::Total::Deviation;
  const Id term = d_.as_real(entry.sources[0]);
  const Id means = reduce(entry, "mean", d_.vector(std::array{term, slope}));
  const Id product = expand_tame("(t - a)*(d - b)", "t d a b",
                                 std::array{term, slope, component(means, 0), component(means, 1)});
  const Id covariance = component(reduce(entry, "mean", product));
  return expand_tame(is_root ? "c/f" : "2*c", "c f", std::array{covariance, entry.id});
}

/// The mean of the slopes, with the weights exp(t - f). Those would add up to 1 but for the
/// rounding of f, which for two terms of 1e30 loses the whole log(2).
Id Tangents::of_log_sum_exp(const Active& entry, Id slope) {
  const Id weight = expand_tame("exp(t - f)", "t f", std::array{entry.sources[0], entry.id});
  const Id weighted = expand_tame("w*d", "w d", std::array{weight, slope});
  const Id sums = reduce(entry, "sum", d_.vector(std::array{weighted, weight}));
  return expand_tame("a/b", "a b", std::array{component(sums, 0), component(sums, 1)});
}

/// Another loop carries the tangents along with the state.
///
/// At a tie in its `while`, the points nearby iterate otherwise, as they do for x = 0 in
/// `s = 1; repeat 1 while x != 0 { s = expm1(x)/x }`. So a last cell says whether there was one. A
/// test that fails then takes one more iteration, which does nothing but note it.
Id Tangents::of_final(const Active& entry) {
  std::map<Id, Id>& finals = finals_[entry.operands[0]];
  if (!finals.empty()) return finals.at(entry.operands[1]);
  const hir::Node& loop = d_[entry.operands[0]];
  std::vector<hir::Cell> cells = loop.cells();
  std::map<Id, std::size_t> slots;
  for (const hir::Cell& cell : cells) slots.emplace(cell.carried, slots.size());
  const auto carry = [&](const hir::Cell& cell) {
    const bool is_new = slots.try_emplace(cell.carried, cells.size()).second;
    if (is_new) cells.push_back(cell);
    return is_new;
  };
  const std::vector<hir::Cell> originals = cells;
  for (const auto& [carried, first, next] : originals) {
    const Tangent tangent = of(carried);
    if (!tangent) continue;
    if (!d_.phi_values.contains(*tangent)) {
      const std::array values{settled(first, Destination::State),
                              settled(next, Destination::State)};
      d_.phi_values[*tangent] = values;
    }
    carry({*tangent, d_.phi_values[*tangent][0], d_.phi_values[*tangent][1]});
  }
  Id condition = loop.operands[1];
  std::optional<Id> was_tied;
  if (const std::optional<Id> tie = settler_.tie_in(loop.operands[2])) {
    const Derivation::With passive(d_, {.is_passive = true});
    if (!ties_.contains(loop.row()))
      ties_[loop.row()] = {d_.carried(hir::State::Kind::Tie, loop.row(), *tie), d_.truth(false),
                           *tie};
    was_tied = ties_[loop.row()].carried;
    if (carry(ties_[loop.row()]))
      condition = d_.compute("(a or tie) and not was",
                             {{"a", condition}, {"tie", *tie}, {"was", *was_tied}});
  }
  const Id made = d_.loop_like(loop, condition, cells);
  for (const hir::Cell& cell : originals) {
    const Tangent tangent = of(cell.carried);
    if (!tangent) continue;
    Id& value = finals[cell.carried] = d_.final(made, slots.at(*tangent));
    // As a factor, the NaN passes into higher derivatives too.
    if (was_tied)
      value = d_.expand("d*(is_tied ? nan : 1)", "d is_tied",
                        std::array{value, d_.final(made, slots.at(*was_tied))});
  }
  return finals.at(entry.operands[1]);
}

}  // namespace gridjit::passes
